/**
 * Yields the data of each server-sent event. A full parser would take a sixth of this library's size budget for ids,
 * event names and retries, which a stateless request has no use for.
 */
export async function* eventData(body: ReadableStream<BufferSource>): AsyncGenerator<string> {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let line = "";
  let data: string[] = [];
  let afterReturn = false;
  try {
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      // A chunk can end between the two halves of a CRLF.
      const chunk: string = afterReturn ? read.value.replace(/^\n/, "") : read.value;
      afterReturn = chunk.endsWith("\r");
      const [rest, ...starts] = chunk.split(/\r\n?|\n/);
      line += rest;
      for (const start of starts) {
        if (line.startsWith("data:")) data.push(line.slice(line[5] === " " ? 6 : 5));
        else if (!line && data.length > 0) {
          yield data.join("\n");
          data = [];
        }
        line = start;
      }
    }
  } finally {
    reader.cancel().catch(() => {});
  }
}
