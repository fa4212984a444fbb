// Steps through, or plays, each replay on the page. Text from runs is only ever set as textContent.
//
// A replay's data comes from replays.py:
//   row      whether the board is one straight row, which may be wrapped
//   extent   the board's [width, height]
//   centres  each cell's [x, y]
//   start    each cell's colour code at the start; 0 is a hole
//   names    each colour code's letter
//   palette  each colour code's [fill, label colour]
//   sides    the agent's moves, and perhaps a shortest or best known solution's; a move is [from, to]
//   wasted   the number, counted from 1, of the agent's first wasted move, or null
//   best     the optimal moves that it could have made instead
//
// Lengths are in cell widths unless their names say pixels. A step is a count of moves made.

const CELL_PIXELS = 46;
const SMALLEST_CELL_PIXELS = CELL_PIXELS * 0.7; // A long row wraps before its cells get smaller.
const FEWEST_CELLS_ACROSS = 7;
const LINE_PITCH = 1.55; // Each line of a row leaves room for an arrow above and a number below.
const GRID_PITCH = 1.35;
const BARB_LENGTH = 0.24;
const BARB_RADIANS = 0.55;
const MOVE_MILLISECONDS = 400;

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
function layOutGrid(replay) {
  const [width, height] = replay.extent;
  return {
    positions: replay.centres.map(([x, y]) => [x * GRID_PITCH, y * GRID_PITCH]),
    width: width * GRID_PITCH,
    height: height * GRID_PITCH + 0.2,
  };
}

function layOutRow(replay, widthPixels) {
  const [length] = replay.extent;
  const cellsThatFit = Math.floor(widthPixels / SMALLEST_CELL_PIXELS);
  const cellsAcross = Math.min(length, Math.max(FEWEST_CELLS_ACROSS, cellsThatFit));
  const lineCount = Math.ceil(length / cellsAcross);

  const positions = replay.centres.map(([x]) => {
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

function drawHoles(svg, replay, positions) {
  const [holeFill] = replay.palette[0];
  positions.forEach(([x, y], cell) => {
    addShape(svg, "circle", { cx: x, cy: y, r: 0.2, fill: holeFill });
    addShape(svg, "text", { class: "number", x, y: y + 0.7 }, cell);
  });
}

// Returns each cell's peg, or null where there is a hole.
function drawPegs(svg, replay, positions) {
  return replay.start.map((code, cell) => {
    if (code === 0) {
      return null;
    }
    const [fill, labelColour] = replay.palette[code];
    const style = `transform: ${translation(positions[cell])}`;
    const peg = addShape(svg, "g", { class: "peg", style });
    addShape(peg, "circle", { r: 0.41, fill, stroke: "#8a8070", "stroke-width": 0.03 });
    const label = { fill: labelColour, "font-size": 0.4, "text-anchor": "middle", y: 0.14 };
    addShape(peg, "text", label, replay.names[code]);
    return peg;
  });
}

function pegsAfter(startingPegs, moves) {
  const pegs = [...startingPegs];
  for (const [from, to] of moves) {
    pegs[to] = pegs[from];
    pegs[from] = null;
  }
  return pegs;
}

// The moves that a side points out at a step, their label, and the CSS class of their arrows.
function comingMoves(replay, sideIndex, step) {
  const moveNumber = step + 1;
  const nextMove = replay.sides[sideIndex].moves.slice(step, step + 1);
  if (moveNumber !== replay.wasted) {
    return { moves: nextMove, label: `Move ${moveNumber}`, kind: "" };
  }

  const isAgent = sideIndex === 0;
  if (isAgent) {
    return { moves: nextMove, label: `Move ${moveNumber}, the first wasted move`, kind: "wrong" };
  }
  return { moves: replay.best, label: "Best from this board", kind: "right" };
}

// Draws one side's board, and returns a function that shows it at a step.
function drawSide(figure, replay, sideIndex) {
  const svg = figure.querySelector("svg");
  const output = figure.querySelector("output");
  const { moves } = replay.sides[sideIndex];
  const layout = replay.row ? layOutRow(replay, figure.clientWidth) : layOutGrid(replay);
  const { positions, width, height } = layout;

  svg.replaceChildren();
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  svg.setAttribute("width", width * CELL_PIXELS);
  drawHoles(svg, replay, positions);
  const startingPegs = drawPegs(svg, replay, positions);
  const arrowLayer = addShape(svg, "g", {});

  return function showStep(step) {
    const pegs = pegsAfter(startingPegs, moves.slice(0, step));
    pegs.forEach((peg, cell) => {
      peg?.style.setProperty("transform", translation(positions[cell]));
    });
    const letters = pegs.map((peg) => peg?.textContent ?? "_");
    figure.dataset.board = letters.join("");

    const coming = comingMoves(replay, sideIndex, step);
    arrowLayer.replaceChildren();
    for (const [from, to] of coming.moves) {
      drawArrow(arrowLayer, positions[from], positions[to], coming.kind);
    }

    if (coming.moves.length > 0) {
      const written = coming.moves.map(([from, to]) => `${from} → ${to}`);
      output.textContent = `${coming.label}: ${written.join(" or ")}`;
    } else {
      output.textContent = `After move ${moves.length}`;
    }
    output.classList.toggle("wasted", step + 1 === replay.wasted);
  };
}

// The controls of one replay. Its slider holds the current step, and keeps that within range.
class Player {
  constructor(box) {
    this.box = box;
    this.hash = `#${box.id}`;
    this.replay = JSON.parse(box.dataset.replay);
    this.slider = box.querySelector("input");
    this.playButton = box.querySelector(".play");
    this.sideViews = []; // For each side, the function that shows it at a step.
    this.timer = null;

    const sideLengths = this.replay.sides.map((side) => side.moves.length);
    this.slider.max = Math.max(...sideLengths);
    this.slider.oninput = () => this.pause();
    this.playButton.onclick = () => this.playOrPause();
    box.querySelector(".back").onclick = () => this.stepBy(-1);
    box.querySelector(".next").onclick = () => this.stepBy(1);
    box.querySelector(".waste")?.addEventListener("click", () => this.goToWastedMove());
    this.redraw();
  }

  get step() {
    return this.slider.valueAsNumber;
  }

  get isAtEnd() {
    return this.slider.value === this.slider.max;
  }

  redraw() {
    const figures = [...this.box.querySelectorAll("figure")];
    this.sideViews = figures.map((figure, index) => drawSide(figure, this.replay, index));
    this.show(this.step);
  }

  show(step) {
    this.slider.value = step;
    for (const showStep of this.sideViews) {
      showStep(this.step);
    }
  }

  pauseAt(step) {
    clearInterval(this.timer);
    this.timer = null;
    this.playButton.textContent = "Play";
    this.show(step);
  }

  pause() {
    this.pauseAt(this.step);
  }

  stepBy(change) {
    this.pauseAt(this.step + change);
  }

  goToWastedMove() {
    if (this.replay.wasted) {
      this.pauseAt(this.replay.wasted - 1);
    }
  }

  playOrPause() {
    if (this.timer) {
      this.pause();
      return;
    }
    if (this.isAtEnd) {
      this.show(0);
    }
    this.playButton.textContent = "Pause";
    this.timer = setInterval(() => this.playNextMove(), MOVE_MILLISECONDS);
  }

  playNextMove() {
    if (this.isAtEnd) {
      this.pause();
    } else {
      this.show(this.step + 1);
    }
  }
}

const players = [...document.querySelectorAll(".replay")].map((box) => new Player(box));

function playerLinkedBy(hash) {
  return players.find((player) => player.hash === hash);
}

// The pixels of its height that are on screen. One with the focus, or linked to, beats any other.
function prominence(player) {
  const { top, bottom } = player.box.getBoundingClientRect();
  const visiblePixels = Math.min(bottom, innerHeight) - Math.max(top, 0);
  const isChosen = player.box.contains(document.activeElement) || player.hash === location.hash;
  if (isChosen && visiblePixels > 0) {
    return Infinity;
  }
  return visiblePixels;
}

// The player that the keys control, if the page has any.
function playerInView() {
  let best = players[0];
  for (const player of players) {
    if (prominence(player) > prominence(best)) {
      best = player;
    }
  }
  return best;
}

const KEY_ACTIONS = {
  ArrowLeft: (player) => player.stepBy(-1),
  ArrowRight: (player) => player.stepBy(1),
  p: (player) => player.playOrPause(),
  w: (player) => player.goToWastedMove(),
};

addEventListener("keydown", (event) => {
  const player = playerInView();
  const action = KEY_ACTIONS[event.key];
  const hasModifier = event.altKey || event.ctrlKey || event.metaKey;
  if (!player || !action || hasModifier) {
    return;
  }
  event.preventDefault();
  action(player);
});

for (const link of document.querySelectorAll(".to-waste")) {
  link.onclick = () => {
    playerLinkedBy(link.hash).goToWastedMove();
  };
}

let drawnWidthPixels = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== drawnWidthPixels) {
    players.forEach((player) => player.redraw());
    drawnWidthPixels = innerWidth;
  }
});

// Going back to the page may restore the sliders, so the boards are brought into line with them.
addEventListener("pageshow", () => {
  players.forEach((player) => player.pause());
});

playerLinkedBy(location.hash)?.goToWastedMove();
