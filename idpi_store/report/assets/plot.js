// The threshold axis, which the slider shares, and the counts along it (MFCI paper, Fig. 2).

const STEPS = 200;
const lowest = report.lowest;
const strongest = Math.max(report.pair_levels.correlation[0] ?? 0, report.saved ?? 0);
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
const PLOT = { left: 56, right: 20, top: 20, bottom: 22 };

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
  const title = `Counts (log scale) by ${report.measure}${isLogarithmic ? " (log scale)" : ""}`;
  plot.replaceChildren(
    svg("text", { x: right, y: 10, "text-anchor": "end" }, title),
    ...powers.flatMap((count) => [
      svg("path", { class: "grid", d: `M${PLOT.left},${y(count)}H${right}` }),
      svg("text", { x: PLOT.left - 8, y: y(count) + 4, "text-anchor": "end" }, countText(count)),
    ]),
    svg("path", { class: "axis", d: `M${PLOT.left},${floor}H${right}` }),
    ...thresholdTicks(52 / (right - PLOT.left)).flatMap((tick) => [
      svg("path", { class: "axis", d: `M${x(tick)},${floor}v4` }),
      svg("text", { x: x(tick), y: floor + 17, "text-anchor": "middle" }, numberText(tick)),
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
