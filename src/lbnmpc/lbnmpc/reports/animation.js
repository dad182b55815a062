for (const figure of document.querySelectorAll(".animation")) {
  const slider = figure.querySelector("input"), button = figure.querySelector("button");
  const step = Number(figure.dataset.step);
  const scenes = [...figure.querySelectorAll(".moving")].map((path) => [path, JSON.parse(path.dataset.frames)]);
  let start = null; // when the first frame was due, or null while paused

  const show = () => {
    for (const [path, frames] of scenes) path.setAttribute("d", frames[slider.value]);
    figure.querySelector("output").textContent = `${(slider.value * step).toFixed(2)} s`;
  };
  const play = (playing) => {
    start = playing ? performance.now() - slider.value * step * 1000 : null;
    button.textContent = playing ? "Pause" : "Play";
  };
  const tick = () => {
    if (start !== null) {
      slider.value = Math.floor((performance.now() - start) / 1000 / step) % (Number(slider.max) + 1);
      show();
    }
    requestAnimationFrame(tick);
  };
  button.onclick = () => play(start === null);
  slider.oninput = () => { play(false); show(); };
  play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  tick();
}
