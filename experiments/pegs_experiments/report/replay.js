// Steps or plays each pair of solutions. Text from runs is only ever set as textContent.

function shape(parent, name, attributes) {
  const element = document.createElementNS(parent.namespaceURI, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  return parent.appendChild(element);
}

function drawBoard(svg, replay) {
  const [width, height] = replay.extent;
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  svg.setAttribute("width", width * 52);
  for (const [cx, cy] of replay.centres) shape(svg, "circle", { cx, cy, r: 0.2, fill: replay.palette[0][0] });
  return replay.start.map((code) => {
    if (!code) return null;
    const [fill, ink] = replay.palette[code];
    const peg = shape(svg, "g", { class: "peg" });
    shape(peg, "circle", { r: 0.42, fill, stroke: "#4a4238", "stroke-width": 0.03 });
    const label = shape(peg, "text", { fill: ink, "font-size": 0.4, "text-anchor": "middle", y: 0.14 });
    label.textContent = replay.names[code];
    return peg;
  });
}

function makeSide(figure, replay, side) {
  const start = drawBoard(figure.querySelector("svg"), replay);
  const output = figure.querySelector("output");
  const ticks = side.moves.map(() => figure.querySelector(".ticks").appendChild(document.createElement("span")));
  ticks[side.wasted - 1]?.classList.add("wasted");
  return (step) => {
    const count = Math.min(step, side.moves.length);
    const pegs = [...start];
    for (const [from, to] of side.moves.slice(0, count)) [pegs[to], pegs[from]] = [pegs[from], null];
    const last = side.moves[count - 1];
    pegs.forEach((peg, cell) => {
      if (!peg) return;
      peg.style.transform = `translate(${replay.centres[cell][0]}px, ${replay.centres[cell][1]}px)`;
      peg.classList.toggle("moved", last?.[1] === cell);
    });
    ticks.forEach((tick, index) => tick.classList.toggle("done", index < count));
    const wasted = count === side.wasted;
    figure.dataset.board = pegs.map((peg) => peg?.textContent ?? "_").join("");
    output.classList.toggle("wasted", wasted);
    output.textContent = last ? `Move ${count}: ${last[0]} → ${last[1]}${wasted ? ", the first wasted move" : ""}` : "Start";
  };
}

for (const box of document.querySelectorAll(".replay")) {
  const replay = JSON.parse(box.dataset.replay);
  const figures = box.querySelectorAll("figure");
  const sides = replay.sides.map((side, index) => makeSide(figures[index], replay, side));
  const slider = box.querySelector("input");
  const playButton = box.querySelector(".play");
  let timer = null;
  const show = (step) => {
    slider.value = step;
    for (const side of sides) side(slider.valueAsNumber);
  };
  const pause = () => {
    clearInterval(timer);
    timer = null;
    playButton.textContent = "Play";
  };
  const stepBy = (change) => {
    pause();
    show(slider.valueAsNumber + change);
  };
  slider.max = Math.max(...replay.sides.map((side) => side.moves.length));
  slider.oninput = () => stepBy(0);
  box.querySelector(".back").onclick = () => stepBy(-1);
  box.querySelector(".next").onclick = () => stepBy(1);
  playButton.onclick = () => {
    if (timer) return pause();
    if (slider.value === slider.max) show(0);
    playButton.textContent = "Pause";
    timer = setInterval(() => (slider.value === slider.max ? pause() : show(slider.valueAsNumber + 1)), 400);
  };
  show(0);
}
