// Draws boards as SVG. Text from runs is only ever set as textContent.
//
// A picture is what pictures.py says about a puzzle:
//   row      whether the board is one straight row, which may be wrapped
//   extent   the board's [width, height]
//   centres  each cell's [x, y]
//   names    each colour code's letter; code 0 is a hole
//   palette  each colour code's [fill, label colour]
//
// Lengths are in cell widths unless their names say pixels.

const CELL_PIXELS = 46;
const SMALLEST_CELL_PIXELS = CELL_PIXELS * 0.7; // A long row wraps before its cells get smaller.
const FEWEST_CELLS_ACROSS = 7;
const LINE_PITCH = 1.55; // Each line of a row leaves room for an arrow above and a number below.
const GRID_PITCH = 1.35;
const BARB_LENGTH = 0.24;
const BARB_RADIANS = 0.55;

function addShape(parent, name, attributes, text) {
  const element = document.createElementNS(parent.namespaceURI, name);
  for (const [key, value] of Object.entries(attributes)) {
    element.setAttribute(key, value);
  }
  if (text !== undefined) {
    element.textContent = text;
  }
  return parent.appendChild(element);
}

// A layout is the [x, y] position of each cell, and the width and height of the drawing.
function layOutGrid(picture) {
  const [width, height] = picture.extent;
  return {
    positions: picture.centres.map(([x, y]) => [x * GRID_PITCH, y * GRID_PITCH]),
    width: width * GRID_PITCH,
    height: height * GRID_PITCH + 0.2,
  };
}

function layOutRow(picture, widthPixels) {
  const [length] = picture.extent;
  const cellsThatFit = Math.floor(widthPixels / SMALLEST_CELL_PIXELS);
  const cellsAcross = Math.min(length, Math.max(FEWEST_CELLS_ACROSS, cellsThatFit));
  const lineCount = Math.ceil(length / cellsAcross);

  const positions = picture.centres.map(([x]) => {
    const line = Math.floor(x / cellsAcross);
    return [x % cellsAcross, line * LINE_PITCH + 0.85];
  });
  return { positions, width: cellsAcross, height: lineCount * LINE_PITCH + 0.15 };
}

// A level arrow arches over the pegs. Any other runs between their centres, and bows to the right.
function drawArrow(layer, [x1, y1], [x2, y2], kind) {
  const middleX = (x1 + x2) / 2;
  const middleY = (y1 + y2) / 2;
  const isLevel = y1 === y2;
  const tail = isLevel ? [x1, y1 - 0.4] : [x1, y1];
  const tip = isLevel ? [x2, y2 - 0.3] : [x2, y2];
  const bend = isLevel ? [middleX, middleY - 1.05] : [middleX + 0.5, middleY];

  const [tipX, tipY] = tip;
  const [bendX, bendY] = bend;
  const heading = Math.atan2(tipY - bendY, tipX - bendX);
  const barbEnd = (turn) => [
    tipX - BARB_LENGTH * Math.cos(heading + turn),
    tipY - BARB_LENGTH * Math.sin(heading + turn),
  ];

  const shaft = `M${tail} Q${bend} ${tip}`;
  const head = `M${barbEnd(BARB_RADIANS)} L${tip} L${barbEnd(-BARB_RADIANS)}`;
  addShape(layer, "path", { class: `arrow ${kind}`, d: `${shaft} ${head}` });
}

function translation([x, y]) {
  return `translate(${x}px, ${y}px)`;
}

function drawHoles(svg, picture, positions) {
  const [holeFill] = picture.palette[0];
  positions.forEach(([x, y], cell) => {
    addShape(svg, "circle", { cx: x, cy: y, r: 0.2, fill: holeFill });
    addShape(svg, "text", { class: "number", x, y: y + 0.7 }, cell);
  });
}

// Returns each cell's peg, or null where there is a hole.
function drawPegs(svg, picture, positions, codes) {
  return codes.map((code, cell) => {
    if (code === 0) {
      return null;
    }
    const [fill, labelColour] = picture.palette[code];
    const style = `transform: ${translation(positions[cell])}`;
    const peg = addShape(svg, "g", { class: "peg", style });
    addShape(peg, "circle", { r: 0.41, fill, stroke: "#8a8070", "stroke-width": 0.03 });
    const label = { fill: labelColour, "font-size": 0.4, "text-anchor": "middle", y: 0.14 };
    addShape(peg, "text", label, picture.names[code]);
    return peg;
  });
}

// Empties an SVG, and draws a board in it. Returns the cells' positions, and each one's peg.
function drawBoard(svg, picture, codes, widthPixels) {
  const layout = picture.row ? layOutRow(picture, widthPixels) : layOutGrid(picture);
  const { positions, width, height } = layout;
  svg.replaceChildren();
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  svg.setAttribute("width", width * CELL_PIXELS);
  drawHoles(svg, picture, positions);
  return { positions, pegs: drawPegs(svg, picture, positions, codes) };
}
