// The threshold: its controls, and the counts along its axis (MFCI paper, Fig. 2).

const STEPS = 200;
const { lowest, start } = itemsets;
const strongest = Math.max(itemsets.pair_levels[0] ?? 0, start);
const highest = strongest > lowest ? strongest : lowest * 2 || 1;
const isLogarithmic = lowest > 0 && highest / lowest > 4;
const [warp, unwarp] = isLogarithmic ? [Math.log, Math.exp] : [Number, Number];

const shareOf = (threshold) =>
  Math.min((warp(threshold) - warp(lowest)) / (warp(highest) - warp(lowest)), 1);

/** The threshold at each position of the slider: a round number, except at the two ends. */
const stops = Array.from({ length: STEPS + 1 }, (_, step) => {
  if (step === 0 || step === STEPS) return step ? highest : lowest;
  const exact = unwarp(warp(lowest) + (step / STEPS) * (warp(highest) - warp(lowest)));
  return Math.min(Math.max(Number(exact.toPrecision(3)), lowest), highest);
});

/** Return the lowest threshold and round ones above it, at least `gap` of the axis apart. */
function thresholdTicks(gap) {
  const round = [];
  if (isLogarithmic) {
    for (let power = Math.floor(Math.log10(lowest)); 10 ** power <= highest; power++) {
      round.push(...[1, 2, 5].map((digit) => Number(`${digit}e${power}`)));
    }
  } else {
    const unit = 10 ** Math.floor(Math.log10((highest - lowest) / 6));
    const step = unit * [1, 2, 5, 10].find((times) => (highest - lowest) / (unit * times) <= 8);
    for (let i = 0; i <= 8; i++) round.push((Math.ceil(lowest / step) + i) * step);
  }
  const ticks = [lowest];
  for (const tick of round) {
    if (tick <= highest && shareOf(tick) - shareOf(ticks.at(-1)) >= gap) ticks.push(tick);
  }
  return ticks;
}

const series = Object.entries({ pairs: countPairs, itemsets: countMaximal }).map(
  ([name, count]) => ({ name, count, counts: stops.map(count) }),
);
const decades = Math.ceil(Math.log10(Math.max(10, ...series.flatMap(({ counts }) => counts))));

/** The slider's margins in style.css put its thumb under these. */
const PLOT = { left: 52, right: 22, top: 10, bottom: 22 };

function drawPlot(threshold) {
  const plot = byId("plot");
  const { width, height } = plot.getBoundingClientRect();
  const [right, floor] = [width - PLOT.right, height - PLOT.bottom];
  const x = (value) => PLOT.left + shareOf(value) * (right - PLOT.left);
  // Zero has no logarithm, and is drawn half a decade below one.
  const y = (count) =>
    floor - ((count ? Math.log10(count) + 0.5 : 0) / (decades + 0.5)) * (floor - PLOT.top);
  const powers = Array.from({ length: decades + 1 }, (_, power) => 10 ** power);
  const at = x(threshold);
  plot.replaceChildren(
    ...powers.flatMap((count) => [
      svg("path", { class: "grid", d: `M${PLOT.left},${y(count)}H${right}` }),
      svg("text", { x: PLOT.left - 8, y: y(count) + 4, "text-anchor": "end" }, countText(count)),
    ]),
    svg("path", { class: "axis", d: `M${PLOT.left},${floor}H${right}` }),
    ...thresholdTicks(52 / (right - PLOT.left)).flatMap((tick) => [
      svg("path", { class: "axis", d: `M${x(tick)},${floor}v4` }),
      svg("text", { x: x(tick), y: floor + 17, "text-anchor": "middle" }, String(Number(tick.toPrecision(4)))),
    ]),
    svg("path", { class: "marker", d: `M${at},${PLOT.top}V${floor}` }),
    ...series.flatMap(({ name, count, counts }) => [
      svg("polyline", {
        class: name,
        points: stops.map((stop, step) => `${x(stop)},${y(counts[step])}`).join(" "),
      }),
      svg("circle", { class: name, cx: at, cy: y(count(threshold)), r: 4 }),
    ]),
  );
}

const [slider, box, reset] = ["slider", "threshold", "reset"].map(byId);

function thresholdNow() {
  const given = parseFloat(setting("threshold"));
  return Number.isFinite(given) ? Math.max(given, lowest) : start;
}

function drawControls(threshold) {
  // What is being typed, or dragged, is left as the reader has it.
  if (box.valueAsNumber !== threshold) box.value = threshold;
  if (stops[slider.value] !== threshold) slider.value = Math.round(shareOf(threshold) * STEPS);
  slider.ariaValueText = String(threshold);
  reset.hidden = threshold === start;
  byId("threshold-fault").textContent = "";
  byId("n-pairs").textContent = counted(countPairs(threshold), "correlated pair");
  byId("n-itemsets").textContent = counted(countMaximal(threshold), "maximal itemset");
  drawPlot(threshold);
}

slider.max = STEPS;
let isKeyHeld = false;
slider.addEventListener("keydown", (event) => (isKeyHeld = event.repeat));
slider.addEventListener("pointerdown", () => (isKeyHeld = false));
slider.addEventListener("input", () => change({ threshold: stops[slider.value] }, "preview"));
slider.addEventListener("change", () => change({ threshold: stops[slider.value] }, isKeyHeld ? "amend" : "step"));
// A number that is too low may be the start of a longer one, so it is refused only when finished.
box.addEventListener("change", () => {
  if (box.valueAsNumber >= lowest) return;
  change({ threshold: box.value ? lowest : thresholdNow() });
  byId("threshold-fault").textContent = `This page starts at ${lowest}.`;
});
reset.textContent = `Reset to ${start}`;
reset.addEventListener("click", () => {
  change({ threshold: null });
  slider.focus();
});
new ResizeObserver(() => byId("controls").hidden || drawPlot(thresholdNow())).observe(byId("plot"));
