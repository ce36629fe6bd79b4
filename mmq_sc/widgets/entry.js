// A text box with a button. The text travels with the request: as a trait, it would lag behind a busy kernel.

function render({ model, el }) {
  const form = Object.assign(document.createElement("form"), { className: "mmq-entry" });
  const input = Object.assign(document.createElement("input"), { value: model.get("initial") });
  input.placeholder = input.title = model.get("hint");
  const button = Object.assign(document.createElement("button"), {
    textContent: model.get("label"),
    className: "jupyter-widgets jupyter-button widget-button",
  });
  form.onsubmit = (event) => {
    event.preventDefault();
    model.send({ text: input.value });
  };
  // Keys typed here are not the notebook's shortcuts.
  form.dataset.lmSuppressShortcuts = "true";
  form.onkeydown = form.onkeypress = (event) => event.stopPropagation();
  input.onfocus = () => input.select();
  model.on("msg:custom", () => (input.value = ""));
  form.append(input, button);
  el.append(form);
}

export default { render };
