// Voilà ends its kernel on "beforeunload", even if the user is asked and chooses to stay.
// So the panels are asked through an event of their own, and Voilà hears only once the page goes.
addEventListener("beforeunload", (event) => {
  if (!event.isTrusted) return;
  event.stopImmediatePropagation();
  if (!dispatchEvent(new Event("cp-leaving", { cancelable: true }))) event.preventDefault();
});
addEventListener("pagehide", () => dispatchEvent(new Event("beforeunload")));
