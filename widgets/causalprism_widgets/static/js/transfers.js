// Bytes between the browser and the kernel: uploads, downloads, and plotly.js itself.

// A server closes the socket, without a word, on a message above its limit of 10 MB by default.
const PIECE_BYTES = 4 * 2 ** 20;

/** Send a file in pieces, and then ask for `action` with it. */
async function upload(channel, file, { action, args }, limit) {
  const megabytes = (bytes) => `${(bytes / 1e6).toLocaleString("en", { maximumFractionDigits: 1 })} MB`;
  if (file.size > limit) {
    const text = `${file.name} is ${megabytes(file.size)}; the limit for an upload is ${megabytes(limit)}.`;
    return showNotice({ text, kind: "error" });
  }
  const id = `${Date.now()} ${Math.random()}`;
  try {
    for (let start = 0; start < file.size; start += PIECE_BYTES) {
      if (start) showNotice({ text: `Uploading ${file.name}: ${Math.round((100 * start) / file.size)}%`, kind: "info" });
      await channel.send({ piece: id }, [await file.slice(start, start + PIECE_BYTES).arrayBuffer()]);
    }
  } catch (error) {
    showNotice({ text: `${file.name} could not be read: ${error.message}`, kind: "error" });
    return channel.send({ discard: id });
  }
  if (file.size > PIECE_BYTES) showNotice({ text: `Reading ${file.name}…`, kind: "info" });
  const waiting = document.querySelector(".cp-notice.info");
  await channel.send({ action, args, upload: { id, name: file.name } });
  waiting?.remove();
}

function download(name, bytes) {
  const link = element("a", { href: URL.createObjectURL(new Blob([bytes])), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Fetch plotly.js from the kernel, once for the whole page. */
function needPlotly(channel) {
  window.causalprismPlotly ??= (async () => {
    const [zipped] = await channel.send({ plotly: true }, [], { quietly: true });
    const stream = new Blob([zipped]).stream().pipeThrough(new DecompressionStream("gzip"));
    // Hidden from the script, a module loader on the page cannot take Plotly for itself.
    const parts = ["(function (define, module, exports) {", await new Response(stream).blob(), "\n}).call(window)"];
    const script = element("script", { src: URL.createObjectURL(new Blob(parts, { type: "text/javascript" })) });
    await new Promise((resolve) => {
      script.onload = script.onerror = resolve;
      document.head.append(script);
    });
    URL.revokeObjectURL(script.src);
  })();
}
