// A browser may break a line after any hyphen. Keep each size, such as 6-6, in one piece.
for (const element of document.querySelectorAll(".answers p, .name, section > p, th, th summary, th details")) {
  const texts = [...element.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE);
  for (const text of texts) {
    // Splitting at a group puts the sizes at the odd places.
    const pieces = text.data.split(/(\b\d+-\d+\b,?)/).map((piece, index) => {
      if (index % 2 === 0) return piece;
      const size = document.createElement("span");
      size.className = "size";
      size.textContent = piece;
      return size;
    });
    text.replaceWith(...pieces);
  }
}
