import type { Tool } from "@modelcontextprotocol/client";
import type { JSX, TargetedKeyboardEvent } from "preact";
import { useId, useMemo, useState } from "preact/hooks";
import { appOf } from "../../host/tool-app.ts";
import { formatCount, plural } from "../format.ts";
import { Text } from "../parts/text.tsx";

const PAGE = 100;

interface ToolListProps {
  tools: Tool[];
  chosen: string | undefined;
  onChoose(name: string): void;
}

/** A search field over a list of radio buttons, so that the whole list is one tab stop and arrows move through it. */
export function ToolList({ tools, chosen, onChoose }: ToolListProps): JSX.Element {
  const [query, setQuery] = useState("");
  const [shown, setShown] = useState(PAGE);
  const group = useId();
  const index = useMemo(
    () =>
      tools.map((tool) => ({
        tool,
        name: tool.name.toLowerCase(),
        about: String(tool.description ?? "").toLowerCase(),
      })),
    [tools],
  );
  const found = useMemo(() => {
    const words = query.toLowerCase().split(/\s+/);
    const matches = index.filter(({ name, about }) =>
      words.every((word) => name.includes(word) || about.includes(word)),
    );
    const rank = (name: string): number => (name === words[0] ? 0 : words.every((word) => name.includes(word)) ? 1 : 2);
    return matches.toSorted((a, b) => rank(a.name) - rank(b.name)).map(({ tool }) => tool);
  }, [index, query]);

  function chooseFirst(event: TargetedKeyboardEvent<HTMLInputElement>): void {
    if (!found[0] || (event.key !== "Enter" && event.key !== "ArrowDown")) return;
    event.preventDefault();
    onChoose(found[0].name);
    event.currentTarget.nextElementSibling?.querySelector("input")?.focus();
  }

  return (
    <>
      <input
        type="search"
        aria-label="Search tools"
        placeholder={`Search ${plural(tools.length, "tool")}`}
        value={query}
        spellcheck={false}
        onKeyDown={chooseFirst}
        onInput={(event) => {
          setQuery(event.currentTarget.value);
          setShown(PAGE);
        }}
      />
      <fieldset class="tools" aria-label="Tool">
        {found.slice(0, shown).map((tool) => (
          <label key={tool.name}>
            <input type="radio" name={group} checked={tool.name === chosen} onChange={() => onChoose(tool.name)} />
            <Text>{tool.name}</Text>
            {appOf(tool) && <span class="badge info">App</span>}
          </label>
        ))}
        {found.length === 0 && <p class="muted">No tool matches.</p>}
        {found.length > shown && (
          <button type="button" class="more" onClick={() => setShown(shown * 5)}>
            Show more ({formatCount(found.length - shown)} left)
          </button>
        )}
      </fieldset>
    </>
  );
}
