// Shows a note, an error or code. Users' names pass through here, so only textContent is ever set.

function render({ model, el }) {
  const text = document.createElement("span");
  const copy = document.createElement("button");
  copy.onclick = async () => {
    getSelection().selectAllChildren(text);
    // Browsers offer no clipboard over plain HTTP; the text is then left selected.
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(model.get("value"));
    copy.textContent = "Copied";
  };
  const box = document.createElement("div");
  box.append(copy, text);
  el.append(box);

  function show() {
    const kind = model.get("kind");
    box.className = `mmq-text mmq-${kind} tex2jax_ignore mathjax_ignore`;
    box.role = kind === "error" ? "alert" : null;
    text.textContent = model.get("value");
    copy.textContent = "Copy";
    copy.hidden = kind !== "code";
  }
  model.on("change:value", show);
  model.on("change:kind", show);
  show();
}

export default { render };
