/** The element that a selector names, which the caller knows to be there. */
export function find<Found extends Element = HTMLElement>(selector: string): Found {
  const element = document.querySelector<Found>(selector);
  if (!element) throw new Error(`Nothing matches ${selector}`);
  return element;
}
