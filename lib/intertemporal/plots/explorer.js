// Draws the frames that embedding.py stored. It handles only positions and text.
(() => {
  const root = document.currentScript.parentElement;
  const [settings, pool] = JSON.parse(document.currentScript.previousElementSibling.textContent);

  function appendElement(parent, tag, attributes = {}, text = "") {
    const isSvg = tag === "svg" || parent instanceof SVGElement;
    const node = isSvg
      ? document.createElementNS("http://www.w3.org/2000/svg", tag)
      : document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.textContent = text;
    return parent.appendChild(node);
  }

  // Return the segments of a mark between its gaps, as lists of indices.
  function splitSegments(arrays) {
    const segments = [[]];
    arrays[0].forEach((_, i) => {
      if (arrays.some((array) => array[i] === null)) segments.push([]);
      else segments.at(-1).push(i);
    });
    return segments.filter((indices) => indices.length);
  }

  function drawMark(svg, markStyle, [x, y, high]) {
    const formatPoints = (indices, ys) => indices.map((i) => `${x[i]},${ys[i]}`);
    const pathBuilders = {
      line: (indices) => `M${formatPoints(indices, y).join("L")}`,
      points: (indices) => formatPoints(indices, y).map((point) => `M${point}Z`).join(""),
      band: (indices) => {
        const outline = [...formatPoints(indices, y), ...formatPoints(indices, high).reverse()];
        return `M${outline.join("L")}Z`;
      },
    };
    appendElement(svg, "path", {
      class: `${markStyle.kind}${markStyle.dashed ? " dashed" : ""}`,
      color: markStyle.color,
      d: splitSegments(high ? [x, y, high] : [x, y]).map(pathBuilders[markStyle.kind]).join(""),
    });
  }

  function drawLegend(parent, markStyles) {
    const legend = appendElement(parent, "div", { class: "explorer-legend" });
    const swatchCoordinates = {
      line: [[0, 26], [6, 6]],
      points: [[13], [6]],
      band: [[0, 26], [0, 0], [12, 12]],
    };
    for (const label of new Set(markStyles.map((markStyle) => markStyle.label))) {
      const entry = appendElement(legend, "span");
      const swatch = appendElement(entry, "svg", { width: 26, height: 12 });
      for (const markStyle of markStyles.filter((style) => style.label === label)) {
        drawMark(swatch, markStyle, swatchCoordinates[markStyle.kind]);
      }
      entry.append(label);
    }
  }

  function drawPanel(container, [title, xIndex, yIndex, ...marks], height) {
    const [xAxis, yAxis] = [pool[xIndex], pool[yIndex]];
    const leftMargin = 14 + 7 * Math.max(...yAxis.tickLabels.map((tick) => tick.length));
    appendElement(container, "div", { class: "explorer-title" }, title);
    const body = appendElement(container, "div", { class: "explorer-body" });
    const yLabelAttributes = { class: "explorer-ylabel", style: `height:${height}px` };
    appendElement(body, "div", yLabelAttributes, yAxis.label);
    const svg = appendElement(body, "svg", { height: height + 30 });
    const width = Math.max(svg.getBoundingClientRect().width - leftMargin - 16, 1);
    const xLabelAttributes = { class: "explorer-xlabel", style: `padding-left:${leftMargin}px` };
    appendElement(container, "div", xLabelAttributes, xAxis.label);
    const createScale = (length) => (position) =>
      position === null ? null : +((length * position) / settings.resolution).toFixed(2);
    const scaleX = createScale(width);
    const scaleY = (position) =>
      createScale(height)(position === null ? null : settings.resolution - position);

    const frame = appendElement(svg, "g", { transform: `translate(${leftMargin},8)` });
    xAxis.positions.map(scaleX).forEach((x, i) => {
      appendElement(frame, "path", { class: "grid", d: `M${x},0V${height}` });
      appendElement(frame, "text", { class: "xtick", x, y: height + 17 }, xAxis.tickLabels[i]);
    });
    yAxis.positions.map(scaleY).forEach((y, i) => {
      appendElement(frame, "path", { class: "grid", d: `M0,${y}H${width}` });
      appendElement(frame, "text", { class: "ytick", x: -7, y }, yAxis.tickLabels[i]);
    });
    appendElement(frame, "path", { class: "spine", d: `M0,0V${height}H${width}` });
    const area = appendElement(frame, "svg", { class: "marks", width, height });
    for (const [styleIndex, x, ...ys] of marks) {
      const coordinates = [pool[x].map(scaleX), ...ys.map((y) => pool[y].map(scaleY))];
      drawMark(area, pool[styleIndex], coordinates);
    }
  }

  function drawFrame() {
    let index = 0;
    settings.sliders.forEach((slider, i) => {
      const { input, output } = controls[i];
      index = index * slider.stops.length + input.valueAsNumber;
      output.textContent = slider.stops[input.valueAsNumber];
      input.setAttribute("aria-valuetext", output.textContent);
    });
    const panels = settings.frames[index].map((panel) => pool[panel]);
    const isNarrow = root.clientWidth < 250 * settings.columnCount - 90;
    const columnCount = isNarrow ? 1 : settings.columnCount;
    const preferredHeight = (0.55 * root.clientWidth) / columnCount;
    const height = Math.round(Math.min(280, Math.max(170, preferredHeight)));
    const markStyles = panels.map((panel) =>
      panel.slice(3).map(([styleIndex]) => pool[styleIndex]).filter((style) => style.label),
    );
    const hasSharedLegend = new Set(markStyles.map((styles) => JSON.stringify(styles))).size === 1;

    // Fixing the height while the plot is rebuilt keeps the page from scrolling.
    plot.style.minHeight = `${plot.offsetHeight}px`;
    plot.replaceChildren();
    const grid = appendElement(plot, "div", {
      class: "explorer-panels",
      style: `--column-count:${columnCount}`,
    });
    panels.forEach((panel, i) => {
      const container = appendElement(grid, "div", { class: "explorer-panel" });
      drawPanel(container, panel, height);
      if (!hasSharedLegend) drawLegend(container, markStyles[i]);
    });
    if (hasSharedLegend) drawLegend(plot, markStyles[0]);
    plot.style.minHeight = "";
  }

  root.querySelector("img").remove();
  const form = appendElement(root, "div", { class: "explorer-controls" });
  const plot = appendElement(root, "div", {
    class: "explorer-plot",
    role: "img",
    "aria-label": settings.alt,
  });
  const controls = settings.sliders.map((slider) => {
    const row = appendElement(form, "label");
    appendElement(row, "span", {}, slider.label);
    const range = { type: "range", min: 0, max: slider.stops.length - 1, value: slider.startIndex };
    const input = appendElement(row, "input", { ...range, autocomplete: "off" });
    // The widest stop sets the width, so that the slider does not move under the pointer.
    const width = Math.max(...slider.stops.map((stop) => stop.length));
    return { input, output: appendElement(row, "output", { style: `min-width:${width}ch` }) };
  });
  appendElement(form, "button", { type: "button" }, "Reset").addEventListener("click", () => {
    for (const { input } of controls) input.value = input.defaultValue;
    drawFrame();
  });
  form.addEventListener("input", drawFrame);
  drawFrame();

  let drawnWidth = root.clientWidth;
  new ResizeObserver(() => {
    if (root.clientWidth !== drawnWidth) requestAnimationFrame(drawFrame);
    drawnWidth = root.clientWidth;
  }).observe(root);
})();
