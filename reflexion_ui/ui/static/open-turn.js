// A link or a chart's point in any tab opens its turn through the list of chats. It follows region.js, in its scope.
const openTurn = ([conversation, turn]) => send({ action: "open", conversation, turn });
addEventListener("open-turn", ({ detail }) => openTurn(detail));

// Gradio passes on no click in a chart, so Plotly's own event is used.
const wired = new WeakSet();
addEventListener("pointerover", ({ target }) => {
  const chart = target.closest?.(".js-plotly-plot");
  if (!chart || wired.has(chart)) return;
  wired.add(chart);
  chart.on("plotly_click", ({ points: [point] }) => point.customdata && openTurn(point.customdata));
});
