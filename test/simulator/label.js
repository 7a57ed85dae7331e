// Every call and question carries a label, which is all that the outside knows of where it comes from:
//
//   <the run's tag> <the edition of the project> <place> <what it quotes of an earlier step>
//
// A place names the loop passes, items, blocks and calls around a node, and then the node: `n2:1/n5:0/n7`.

export function writeLabel(edition, place, quote = '') {
  return `\${{ input.tag }} ${edition} ${place} ${quote}`.trim();
}

export function readLabel(text) {
  const [tag, edition, place, quote] = text.trim().split(' ');
  return { tag, edition: Number(edition), place, quote, path: place.split('/').map((part) => part.split(/[:+]/)[0]) };
}

/** The place of another node in the same pass. */
export function beside(place, id) {
  return place.replace(/[^/]*$/, id);
}
