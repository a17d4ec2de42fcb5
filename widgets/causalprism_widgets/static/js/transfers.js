// Bytes between the browser and the kernel: uploads, downloads, and plotly.js itself.

// A server closes the socket, without a word, on a message above its limit of 10 MB by default.
const PIECE_BYTES = 4 * 2 ** 20;
// plotly.js comes in pieces too, so that on a slow line the answer to a click can pass between them.
const SCRIPT_PIECE_BYTES = 2 ** 17;

/** Send `files` in pieces, and then ask for the action, which gets each under its key. */
async function upload(channel, files, message, limit) {
  const megabytes = (bytes) => `${(bytes / 1e6).toLocaleString("en", { maximumFractionDigits: 1 })} MB`;
  const uploads = {};
  let waiting;
  try {
    for (const [role, file] of Object.entries(files)) {
      if (file.size > limit) throw Error(`${file.name} is ${megabytes(file.size)}; the limit for an upload is ${megabytes(limit)}.`);
      const { id } = (uploads[role] = { id: `${Math.random()}`, name: file.name });
      for (let start = 0; start < file.size; start += PIECE_BYTES) {
        if (start) showNotice({ text: `Uploading ${file.name}: ${Math.round((100 * start) / file.size)}%`, kind: "info" });
        const piece = file.slice(start, start + PIECE_BYTES).arrayBuffer();
        await channel.send({ piece: id }, [await piece.catch(({ message }) => Promise.reject(Error(`${file.name} could not be read: ${message}`)))]);
      }
      if (file.size > PIECE_BYTES) waiting = showNotice({ text: `Reading ${file.name}…`, kind: "info" });
    }
  } catch (error) {
    showNotice({ text: error.message, kind: "error" });
    return Promise.all(Object.values(uploads).map(({ id }) => channel.send({ discard: id })));
  }
  return channel.send({ ...message, uploads }).finally(() => waiting?.remove());
}

function download(name, bytes) {
  const link = element("a", { href: URL.createObjectURL(new Blob([bytes])), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Fetch plotly.js from the kernel, once for the whole page, unless the page has brought it. */
function needPlotly(channel) {
  window.causalprismPlotly ??= (async () => {
    if (window.Plotly && "voila" in document.body.dataset) return;
    const pieces = [];
    do {
      const start = pieces.length * SCRIPT_PIECE_BYTES;
      pieces.push(...(await channel.send({ plotly: [start, start + SCRIPT_PIECE_BYTES] }, [], { quietly: true })));
    } while (pieces.at(-1).byteLength === SCRIPT_PIECE_BYTES);
    const stream = new Blob(pieces).stream().pipeThrough(new DecompressionStream("gzip"));
    const source = new Blob([await new Response(stream).blob()], { type: "text/javascript" });
    const script = element("script", { src: URL.createObjectURL(source) });
    await pageAtRest();
    await new Promise((resolve) => {
      script.onload = script.onerror = resolve;
      document.head.append(script);
    });
    URL.revokeObjectURL(script.src);
  })();
}
