for (const form of document.querySelectorAll("form[data-ask]")) {
  form.addEventListener("submit", (event) => confirm(form.dataset.ask) || event.preventDefault());
}

const form = document.querySelector("form[data-preview]");
if (form) {
  const { schedule, timezone } = form.elements;
  const output = form.querySelector("output");
  let latest = 0;
  const preview = async () => {
    const turn = ++latest;
    const query = new URLSearchParams({ schedule: schedule.value, timezone: timezone.value });
    const text = schedule.value && (await (await fetch(`${form.dataset.preview}?${query}`)).text());
    if (turn === latest) output.textContent = text;
  };
  for (const input of [schedule, timezone]) input.addEventListener("input", preview);
  preview();
}
