// Draws each map of the states, and lets the reader play on it.
//
// A map's data comes from maps.py. It is a picture for board.js, with these further keys:
//   start      the state of the puzzle's start
//   boards     each state's colour codes; the states are in order of distance
//   distances  each state's moves to the goal, or -1 if there is no way
//   moves      each state's legal moves, as [action, from, to, next state]
//   slip, reward, step_limit, discount   for the key in map.html
//   opens      the index of the frame that is shown first
//   frames     the agent at each point of its training:
//     steps      the training steps so far, or null
//     actions    its action in each state
//     marks      a letter of MARKS for each state
//     target     if it has values, what they estimate
//     estimates  its value of each state, or a list with its value of each action
//     weights    best or last, for the run's own saved weights
//     truth      the exact values, likewise; left out if they are the previous frame's

const MARKS = {
  b: { name: "best", sign: "✓", tone: "good" },
  w: { name: "wasteful", sign: "!", tone: "waste" },
  l: { name: "looping", sign: "↻", tone: "bad" },
  d: { name: "into a dead end", sign: "✗", tone: "bad" },
  "-": { name: "", sign: "", tone: "none" },
};
const TILE_CELL_PIXELS = 10;
const TILE_HEADROOM = 0.4; // For the arrow above the pegs.
const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

function addElement(parent, name, text = "") {
  const element = document.createElement(name);
  element.textContent = text;
  return parent.appendChild(element);
}

function valueText(value) {
  return value === null ? "−∞" : value.toFixed(2).replace("-", "−");
}

function movesText(count) {
  return count === 1 ? "1 move" : `${count} moves`;
}

function makeClickable(shape, label, action) {
  shape.setAttribute("role", "button");
  shape.setAttribute("tabindex", 0);
  shape.setAttribute("aria-label", label);
  shape.onclick = action;
  shape.onkeydown = (event) => {
    if (event.key === "Enter" || event.key === " ") {
      event.preventDefault();
      action();
    }
  };
}

// One small board on the map.
class Tile {
  constructor(parent, map, state) {
    const codes = map.boards[state];
    const [width, height] = map.extent;
    this.map = map;
    this.state = state;
    this.text = codes.map((code) => map.names[code]).join("");
    this.button = addElement(parent, "button");
    this.button.dataset.board = this.text;

    const svg = this.button.appendChild(document.createElementNS(SVG_NAMESPACE, "svg"));
    svg.setAttribute("viewBox", `0 ${-TILE_HEADROOM} ${width} ${height + TILE_HEADROOM}`);
    svg.setAttribute("width", width * TILE_CELL_PIXELS);
    map.centres.forEach(([cx, cy], cell) => {
      const [fill] = map.palette[codes[cell]];
      const r = codes[cell] === 0 ? 0.1 : 0.4;
      addShape(svg, "circle", { cx, cy, r, fill, stroke: "#8a8070", "stroke-width": 0.08 });
    });
    this.arrowLayer = addShape(svg, "g", {});
    this.sign = addElement(this.button, "span");
  }

  show(mark, move) {
    this.button.className = mark.tone;
    this.sign.textContent = mark.sign;
    this.arrowLayer.replaceChildren();

    let label = this.text;
    if (move) {
      const [, from, to] = move;
      drawArrow(this.arrowLayer, this.map.centres[from], this.map.centres[to], "");
      label += `, ${from} to ${to}`;
    }
    this.button.setAttribute("aria-label", `${label} ${mark.name}`);
  }

  setChosen(isChosen) {
    this.button.setAttribute("aria-pressed", isChosen);
    this.button.tabIndex = isChosen ? 0 : -1; // So the whole map is one stop for the Tab key.
  }
}

class StateMap {
  constructor(box) {
    this.box = box;
    this.map = JSON.parse(box.dataset.map);
    this.detail = box.querySelector(".detail");
    this.path = [this.map.start]; // The chosen state, then those that the reader has played to.

    let truth;
    for (const frame of this.map.frames) {
      truth = frame.truth ?? truth;
      frame.truth = truth;
    }

    this.slider = box.querySelector("input");
    this.slider.max = this.map.frames.length - 1;
    this.slider.value = this.map.opens;
    this.slider.hidden = this.map.frames.length === 1;
    this.slider.oninput = () => this.showFrame();
    box.querySelector(".agents-move").onclick = () => this.play(this.agentsMove(this.state));
    box.querySelector(".undo").onclick = () => this.follow(this.path.slice(0, -1));

    this.drawLayers();
    this.showFrame();
  }

  get frame() {
    return this.map.frames[this.slider.valueAsNumber];
  }

  get state() {
    return this.path.at(-1);
  }

  // Undefined if the state is terminal, or the agent's action is illegal.
  agentsMove(state) {
    return this.map.moves[state].find(([action]) => action === this.frame.actions[state]);
  }

  drawLayers() {
    const layers = this.box.querySelector(".layers");
    const rowOfDistance = new Map();
    this.tiles = this.map.distances.map((distance, state) => {
      if (!rowOfDistance.has(distance)) {
        const layer = addElement(layers, "div");
        layer.className = "layer";
        addElement(layer, "small", { 0: "Goal", "-1": "Lost" }[distance] ?? distance);
        rowOfDistance.set(distance, addElement(layer, "div"));
      }
      const tile = new Tile(rowOfDistance.get(distance), this.map, state);
      tile.button.onclick = () => this.choose(state);
      tile.button.onkeydown = (event) => this.moveFocus(event, state);
      return tile;
    });
  }

  // Left and right go to the neighbours. Up and down go to the first board of another distance.
  moveFocus(event, state) {
    const { distances } = this.map;
    const firstOfLayer = distances.indexOf(distances[state]);
    const target = {
      ArrowLeft: state - 1,
      ArrowRight: state + 1,
      ArrowUp: distances.indexOf(distances[firstOfLayer - 1]),
      ArrowDown: distances.lastIndexOf(distances[state]) + 1,
    }[event.key];
    if (this.tiles[target]) {
      event.preventDefault();
      this.follow([target]);
      this.tiles[target].button.focus();
    }
  }

  choose(state) {
    this.follow([state]);
    this.detail.scrollIntoView({ block: "nearest" });
  }

  play([, , , nextState]) {
    this.follow([...this.path, nextState]);
  }

  // The controls are drawn anew, so the focus is kept on the pane that holds them.
  follow(path) {
    const hadFocus = this.detail.contains(document.activeElement);
    this.path = path;
    this.showDetail();
    const focused = document.activeElement;
    if (hadFocus && (focused.disabled || !this.detail.contains(focused))) {
      this.detail.focus({ preventScroll: true });
    }
  }

  showFrame() {
    const { marks, steps, weights } = this.frame;
    this.tiles.forEach((tile, state) => tile.show(MARKS[marks[state]], this.agentsMove(state)));

    const kinds = this.map.distances.includes(-1) ? "bwld" : "bwl";
    const counts = [...kinds].map((mark) => `${marks.split(mark).length - 1} ${MARKS[mark].name}`);
    let when = steps === null ? "As saved" : `After ${steps.toLocaleString("en")} steps`;
    if (weights) when += ` (the ${weights} weights)`;
    this.box.querySelector(".counts").textContent = `${when}: ${counts.join(", ")}`;
    this.slider.setAttribute("aria-valuetext", when);
    this.showDetail();
  }

  showDetail() {
    this.tiles.forEach((tile, state) => tile.setChosen(state === this.state));
    this.detail.dataset.board = this.tiles[this.state].text;
    this.box.querySelector(".where").textContent = this.whereText();
    this.box.querySelector(".agents-move").disabled = !this.agentsMove(this.state);
    this.box.querySelector(".undo").disabled = this.path.length === 1;
    this.drawChosenBoard();
    this.showValues();
  }

  whereText() {
    const distance = this.map.distances[this.state];
    let text = `${movesText(distance)} from the goal.`;
    if (distance <= 0) {
      text = distance === 0 ? "The goal." : "The goal cannot be reached from here.";
    }

    const played = this.path.length - 1;
    if (played > 0) {
      text += ` You have made ${movesText(played)}`;
      const wasted = played + distance - this.map.distances[this.path[0]];
      text += distance < 0 ? "." : `, and wasted ${wasted}.`;
    }
    return text;
  }

  // A peg with one move makes it when clicked. One with several then asks for the hole.
  drawChosenBoard(liftedMoves = []) {
    const svg = this.detail.querySelector("svg");
    const codes = this.map.boards[this.state];
    const { positions, pegs } = drawBoard(svg, this.map, codes, this.detail.clientWidth);

    const agentsMove = this.agentsMove(this.state);
    if (agentsMove) {
      const [, from, to] = agentsMove;
      const arrowLayer = addShape(svg, "g", { "pointer-events": "none" });
      drawArrow(arrowLayer, positions[from], positions[to], "");
    }

    pegs.forEach((peg, cell) => {
      const moves = this.map.moves[this.state].filter(([, from]) => from === cell);
      const holes = new Set(moves.map(([, , to]) => to));
      if (holes.size === 1) {
        makeClickable(peg, `Move the peg in cell ${cell}`, () => this.play(moves[0]));
      } else if (holes.size > 1) {
        makeClickable(peg, `Lift the peg in cell ${cell}`, () => this.drawChosenBoard(moves));
      }
    });

    for (const move of liftedMoves) {
      const [, from, to] = move;
      pegs[from].classList.add("lifted");
      const [cx, cy] = positions[to];
      const target = addShape(svg, "circle", { cx, cy, r: 0.41, fill: "transparent" });
      target.classList.add("target");
      makeClickable(target, `Put it in cell ${to}`, () => this.play(move));
      target.focus({ preventScroll: true });
    }
  }

  showValues() {
    const { estimates, truth, target } = this.frame;
    const moves = this.map.moves[this.state];
    const learned = moves.length > 0 ? estimates?.[this.state] : undefined;
    const hasQValues = Array.isArray(learned);

    let stateValue = "";
    if (learned !== undefined && !hasQValues) {
      stateValue = `Learned value ${valueText(learned)}; ${target} is ${valueText(truth[this.state])}.`;
    }
    this.box.querySelector(".state-value").textContent = stateValue;

    const head = this.detail.querySelector("thead");
    const body = this.detail.querySelector("tbody");
    head.replaceChildren();
    body.replaceChildren();
    if (moves.length > 0) {
      const headings = addElement(head, "tr");
      for (const heading of ["Move", "Then to go", ...(hasQValues ? ["Learned", target] : [])]) {
        addElement(headings, "th", heading);
      }
    }

    for (const move of moves) {
      const [action, from, to, nextState] = move;
      const row = addElement(body, "tr");
      const moveCell = addElement(row, "td");
      addElement(moveCell, "button", `${from} → ${to}`).onclick = () => this.play(move);
      if (move === this.agentsMove(this.state)) {
        addElement(moveCell, "small", " agent");
      }

      const distance = this.map.distances[nextState];
      addElement(row, "td", distance < 0 ? "lost" : distance);
      if (hasQValues) {
        addElement(row, "td", valueText(learned[action]));
        addElement(row, "td", valueText(truth[this.state][action]));
      }
    }
  }
}

const stateMaps = [...document.querySelectorAll(".map")].map((box) => new StateMap(box));

// Going back to the page may restore the sliders, and a map that was folded away had no width.
for (const event of ["pageshow", "toggle"]) {
  addEventListener(event, () => stateMaps.forEach((each) => each.showFrame()), { capture: true });
}
