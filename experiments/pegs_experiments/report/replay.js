// Steps or plays each game. Text from runs is only ever set as textContent.

const CELL = 46; // Pixels. A long row wraps so that its pegs stay about this large.
const PITCH = 1.55; // Rows leave room for an arrow above and a number below.

function shape(parent, name, attributes, text) {
  const element = document.createElementNS(parent.namespaceURI, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  if (text !== undefined) element.textContent = text;
  return parent.appendChild(element);
}

function layOut(replay, pixels) {
  if (!replay.row) {
    const spread = (n) => n * 1.35;
    return { at: replay.centres.map(([x, y]) => [spread(x), spread(y)]), size: [spread(replay.extent[0]), spread(replay.extent[1]) + 0.2] };
  }
  const length = replay.extent[0];
  const across = Math.min(length, Math.max(7, Math.floor(pixels / (CELL * 0.7))));
  const at = replay.centres.map(([x]) => [x % across, Math.floor(x / across) * PITCH + 0.85]);
  return { at, size: [across, Math.ceil(length / across) * PITCH + 0.15] };
}

function drawArrow(layer, [x1, y1], [x2, y2], kind) {
  const level = y1 === y2;
  const [from, to] = level ? [[x1, y1 - 0.4], [x2, y2 - 0.3]] : [[x1, y1], [x2, y2]];
  const bend = [(x1 + x2) / 2 + (level ? 0 : 0.5), (y1 + y2) / 2 - (level ? 1.05 : 0)];
  const angle = Math.atan2(to[1] - bend[1], to[0] - bend[0]);
  const barb = (turn) => [to[0] - 0.24 * Math.cos(angle + turn), to[1] - 0.24 * Math.sin(angle + turn)];
  shape(layer, "path", { class: `arrow ${kind}`, d: `M${from} Q${bend} ${to} M${barb(0.55)} L${to} L${barb(-0.55)}` });
}

// Draws one board, and returns a function that shows it after a number of moves.
function drawSide(figure, replay, index) {
  const svg = figure.querySelector("svg");
  const output = figure.querySelector("output");
  const { moves } = replay.sides[index];
  const { at, size } = layOut(replay, figure.clientWidth);
  const place = (cell) => `translate(${at[cell][0]}px, ${at[cell][1]}px)`;
  svg.replaceChildren();
  svg.setAttribute("viewBox", `0 0 ${size[0]} ${size[1]}`);
  svg.setAttribute("width", size[0] * CELL);
  at.forEach(([x, y], cell) => {
    shape(svg, "circle", { cx: x, cy: y, r: 0.2, fill: replay.palette[0][0] });
    shape(svg, "text", { class: "number", x, y: y + 0.7 }, cell);
  });
  const start = replay.start.map((code, cell) => {
    if (!code) return null;
    const [fill, ink] = replay.palette[code];
    const peg = shape(svg, "g", { class: "peg", style: `transform: ${place(cell)}` });
    shape(peg, "circle", { r: 0.41, fill, stroke: "#8a8070", "stroke-width": 0.03 });
    shape(peg, "text", { fill: ink, "font-size": 0.4, "text-anchor": "middle", y: 0.14 }, replay.names[code]);
    return peg;
  });
  const arrows = shape(svg, "g", {});
  return (step) => {
    const pegs = [...start];
    for (const [from, to] of moves.slice(0, step)) [pegs[to], pegs[from]] = [pegs[from], null];
    pegs.forEach((peg, cell) => peg?.style.setProperty("transform", place(cell)));
    figure.dataset.board = pegs.map((peg) => peg?.textContent ?? "_").join("");
    const parting = step + 1 === replay.wasted;
    const coming = parting && index ? replay.best : moves.slice(step, step + 1);
    arrows.replaceChildren();
    for (const [from, to] of coming) drawArrow(arrows, at[from], at[to], parting ? (index ? "right" : "wrong") : "");
    const written = coming.map(([from, to]) => `${from} → ${to}`).join(" or ");
    const label = !parting ? `Move ${step + 1}` : index ? "Best from this board" : `Move ${step + 1}, the first wasted move`;
    output.textContent = coming.length ? `${label}: ${written}` : `After move ${moves.length}`;
    output.classList.toggle("wasted", parting);
  };
}

function makePlayer(box) {
  const replay = JSON.parse(box.dataset.replay);
  const slider = box.querySelector("input");
  const playButton = box.querySelector(".play");
  let sides = [];
  let timer = null;
  const show = (step) => {
    slider.value = step;
    for (const side of sides) side(slider.valueAsNumber);
  };
  const goTo = (step) => {
    clearInterval(timer);
    timer = null;
    playButton.textContent = "Play";
    show(step);
  };
  const player = {
    box,
    redraw() {
      sides = [...box.querySelectorAll("figure")].map((figure, index) => drawSide(figure, replay, index));
      show(slider.valueAsNumber);
    },
    stepBy: (change) => goTo(slider.valueAsNumber + change),
    toWaste: () => replay.wasted && goTo(replay.wasted - 1),
    toggle() {
      if (timer) return player.stepBy(0);
      if (slider.value === slider.max) show(0);
      playButton.textContent = "Pause";
      timer = setInterval(() => (slider.value === slider.max ? player.stepBy(0) : show(slider.valueAsNumber + 1)), 400);
    },
  };
  slider.max = Math.max(...replay.sides.map((side) => side.moves.length));
  slider.oninput = () => player.stepBy(0);
  box.querySelector(".back").onclick = () => player.stepBy(-1);
  box.querySelector(".next").onclick = () => player.stepBy(1);
  box.querySelector(".waste")?.addEventListener("click", player.toWaste);
  playButton.onclick = player.toggle;
  player.redraw();
  return player;
}

const players = [...document.querySelectorAll(".replay")].map(makePlayer);
const linked = (hash) => players.find((player) => `#${player.box.id}` === hash);

// The game that has the focus if it is on screen, and else the one that fills most of it.
function playerInView() {
  const shown = ({ box }) => {
    const { top, bottom } = box.getBoundingClientRect();
    const height = Math.min(bottom, innerHeight) - Math.max(top, 0);
    const chosen = box.contains(document.activeElement) || `#${box.id}` === location.hash;
    return height > 0 && chosen ? Infinity : height;
  };
  return players.reduce((best, player) => (shown(player) > shown(best) ? player : best), players[0]);
}

addEventListener("keydown", (event) => {
  const player = playerInView();
  const actions = { ArrowLeft: () => player.stepBy(-1), ArrowRight: () => player.stepBy(1), p: () => player.toggle(), w: () => player.toWaste() };
  if (!player || !actions[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  actions[event.key]();
});
for (const link of document.querySelectorAll(".to-waste")) link.onclick = () => void linked(link.hash).toWaste();
let drawnFor = innerWidth;
addEventListener("resize", () => {
  if (drawnFor !== innerWidth) players.forEach((player) => player.redraw());
  drawnFor = innerWidth;
});
addEventListener("pageshow", () => players.forEach((player) => player.stepBy(0)));
linked(location.hash)?.toWaste();
