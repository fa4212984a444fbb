// Draws each chart with Vega, at the widest of its widths that fits the page.

const ERRORS_ONLY = 1;
const OPTIONS = { actions: false, renderer: "svg", logLevel: ERRORS_ONLY };
const datasets = JSON.parse(document.getElementById("datasets").textContent);

function drawChart(box) {
  const choices = JSON.parse(box.dataset.specs);
  const room = document.querySelector("main").clientWidth;
  const { width, spec } = choices.findLast((choice) => choice.width <= room) ?? choices[0];
  if (box.dataset.width !== String(width)) {
    box.dataset.width = width;
    vegaEmbed(box, { ...spec, datasets, background: "transparent" }, OPTIONS);
  }
}

function drawCharts() {
  document.querySelectorAll("[data-specs]").forEach(drawChart);
}

drawCharts();
addEventListener("resize", drawCharts);
