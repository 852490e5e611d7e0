let questions = 0;

/**
 * Whether a call is waiting for the user's approval. A frame lifted now would be drawn over the modal dialog, and being
 * inert would let clicks through: an app could paint anything over the arguments and the Approve button.
 */
export const isAsking = (): boolean => questions > 0;

export async function whileAsking<Answer>(ask: () => Promise<Answer>): Promise<Answer> {
  questions++;
  try {
    return await ask();
  } finally {
    questions--;
  }
}
