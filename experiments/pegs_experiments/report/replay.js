// Steps through, or plays, each replay on the page.
//
// A replay's data comes from replays.py. It is a picture for board.js, with these further keys:
//   start    each cell's colour code at the start; 0 is a hole
//   sides    the agent's moves, and perhaps a shortest or best known solution's; a move is [from, to]
//   wasted   the number, counted from 1, of the agent's first wasted move, or null
//   best     the optimal moves that it could have made instead
//
// A step is a count of moves made.

const MOVE_MILLISECONDS = 400;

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
  const { positions, pegs: startingPegs } = drawBoard(svg, replay, replay.start, figure.clientWidth);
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

// The pixels of its height that are on screen. One with the focus beats any other.
function prominence(player) {
  const { top, bottom } = player.box.getBoundingClientRect();
  const visiblePixels = Math.min(bottom, innerHeight) - Math.max(top, 0);
  const isChosen = player.box.contains(document.activeElement);
  if (isChosen && visiblePixels > 0) {
    return Infinity;
  }
  return visiblePixels;
}

// The player that the keys control, if any is unfolded.
function playerInView() {
  const unfolded = players.filter((player) => player.box.offsetParent);
  let best = unfolded[0];
  for (const player of unfolded) {
    if (prominence(player) > prominence(best)) {
      best = player;
    }
  }
  return best;
}

const KEY_ACTIONS = {
  arrowleft: (player) => player.stepBy(-1),
  arrowright: (player) => player.stepBy(1),
  p: (player) => player.playOrPause(),
  w: (player) => player.goToWastedMove(),
};

addEventListener("keydown", (event) => {
  const player = playerInView();
  const action = KEY_ACTIONS[event.key.toLowerCase()];
  const hasModifier = event.altKey || event.ctrlKey || event.metaKey;
  const isForMap = event.target.closest?.(".map");
  if (!player || !action || hasModifier || isForMap) {
    return;
  }
  event.preventDefault();
  action(player);
});

// A board that was folded away had no width to be drawn at.
addEventListener("toggle", () => players.forEach((player) => player.redraw()), { capture: true });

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
