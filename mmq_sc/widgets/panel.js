// A picture from Python with shapes on top. It finds the targets under a click or a drag, and reports their names.

const REACH = 9; // How many pixels from a circle still count as on it.
const DRAG = 5; // How far the pointer moves before a click becomes a drag.

function svgElement(tag, attributes = {}) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

function shape(x, y, across, down, attributes) {
  return down
    ? svgElement("rect", { x: x - across, y: y - down, width: 2 * across, height: 2 * down, ...attributes })
    : svgElement("circle", { cx: x, cy: y, r: across, ...attributes });
}

function nearest(targets, [px, py]) {
  let best = null;
  let least = Infinity;
  for (const target of targets) {
    const { x, y, across, down } = target;
    const distance = Math.hypot(px - x, py - y);
    const on = down ? Math.abs(px - x) <= across + 0.1 && Math.abs(py - y) <= down : distance <= Math.max(across, REACH);
    if (on && distance < least) [best, least] = [target, distance];
  }
  return best;
}

function inside(path, { x, y }) {
  let odd = false;
  path.forEach(([x1, y1], i) => {
    const [x2, y2] = path.at(i - 1);
    if (y1 > y !== y2 > y && x < x1 + ((y - y1) * (x2 - x1)) / (y2 - y1)) odd = !odd;
  });
  return odd;
}

function render({ model, el }) {
  const [width, height] = model.get("size");
  const svg = svgElement("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": model.get("title") });
  const [image, shapes, hover, trail] = ["image", "g", "g", "polygon"].map((tag) => svgElement(tag));
  image.setAttribute("width", width);
  image.setAttribute("height", height);
  hover.classList.add("mmq-hover");
  trail.classList.add("mmq-trail");
  svg.append(image, shapes, hover, trail);
  const [box, tip, problem] = ["panel tex2jax_ignore mathjax_ignore", "tip", "problem"].map((name) =>
    Object.assign(document.createElement("div"), { className: `mmq-${name}` }),
  );
  tip.hidden = true;
  box.append(svg, problem, tip);
  el.append(box);

  let targets = [];
  let pointer = null;
  let path = null;
  let url = "";

  const views = {
    image() {
      URL.revokeObjectURL(url);
      url = URL.createObjectURL(new Blob([model.get("image")], { type: "image/png" }));
      image.setAttribute("href", url);
    },
    targets() {
      targets = model.get("targets").map(([names, tip, x, y, across, down]) => ({ names, tip, x, y, across, down }));
      point();
    },
    shapes() {
      const all = document.createDocumentFragment();
      for (const [x, y, across, down, stroke, line, fill] of model.get("shapes")) {
        all.append(shape(x, y, across, down, { stroke, fill, "stroke-width": line }));
      }
      shapes.replaceChildren(all);
    },
    problem() {
      problem.textContent = model.get("problem");
      image.style.display = model.get("problem") ? "none" : "";
    },
    busy: () => box.classList.toggle("mmq-busy", model.get("busy")),
  };
  for (const [name, view] of Object.entries(views)) {
    model.on(`change:${name}`, view);
    view();
  }

  function place(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    return [x, y];
  }

  function point() {
    const target = pointer && nearest(targets, pointer);
    tip.hidden = !target;
    svg.style.cursor = target?.names.length ? "pointer" : "";
    hover.replaceChildren();
    if (!target) return;
    const { x, y, across, down } = target;
    hover.append(shape(x, y, down ? across : across + 2, down));
    tip.textContent = target.tip;
    const [right, low] = [x > width / 2, y > height / 2];
    tip.style.left = `${(100 * (right ? x - across - 6 : x + across + 6)) / width}%`;
    tip.style.top = `${(100 * y) / height}%`;
    tip.style.translate = `${right ? -100 : 0}% ${low ? -100 : 0}%`;
  }

  // Over columns a drag is a range; over circles it is a lasso.
  function region() {
    if (!targets[0]?.down) return path;
    const [[from], [to]] = [path[0], path.at(-1)];
    const [left, right] = [Math.min(from, to) - targets[0].across, Math.max(from, to) + targets[0].across];
    return [[left, 0], [right, 0], [right, height], [left, height]];
  }

  const dragged = () => path.some(([x, y]) => Math.hypot(x - path[0][0], y - path[0][1]) > DRAG);

  function release() {
    path = null;
    trail.removeAttribute("points");
  }

  svg.onpointerdown = (event) => {
    if (event.button !== 0) return;
    path = [place(event)];
    svg.setPointerCapture(event.pointerId);
  };
  // The notebook would take a shift-click as a wish to select cells.
  svg.onmousedown = (event) => {
    event.preventDefault();
    event.stopPropagation();
  };
  svg.onpointermove = (event) => {
    path?.push(place(event));
    pointer = path && dragged() ? null : place(event);
    point();
    if (!pointer) trail.setAttribute("points", region().join(" "));
  };
  svg.onpointerup = (event) => {
    if (!path) return;
    const area = dragged() && region();
    const hits = area ? targets.filter((t) => t.names.length === 1 && inside(area, t)) : [nearest(targets, path[0])];
    const names = [...new Set(hits.flatMap((target) => target?.names ?? []))];
    if (targets.length) model.send({ names, extend: event.shiftKey || event.ctrlKey || event.metaKey });
    release();
  };
  svg.onpointercancel = release;
  svg.onpointerleave = () => {
    pointer = null;
    point();
  };
  // Another cell may have changed the cohort in the meantime.
  svg.onpointerenter = () => model.send({});

  function followTheme() {
    if (!box.isConnected) return;
    const [red, green, blue] = getComputedStyle(box).color.match(/[\d.]+/g).map(Number);
    const dark = red + green + blue > 384;
    if (dark === model.get("dark")) return;
    model.set("dark", dark);
    model.save_changes();
  }
  const [restyled, shown] = [new MutationObserver(followTheme), new ResizeObserver(followTheme)];
  restyled.observe(document.body, { attributes: true });
  shown.observe(box);

  return () => {
    restyled.disconnect();
    shown.disconnect();
    URL.revokeObjectURL(url);
  };
}

export default { render };
