// Bytes between the browser and the kernel: uploads, downloads, and plotly.js itself.

// A server closes the socket, without a word, on a message above its limit of 10 MB by default.
const PIECE_BYTES = 4 * 2 ** 20;

/** Send `files` in pieces, and then ask for the action, which gets each under its key. */
async function upload(channel, files, message, limit) {
  const megabytes = (bytes) => `${(bytes / 1e6).toLocaleString("en", { maximumFractionDigits: 1 })} MB`;
  const uploads = {};
  let notice;
  let isCancelled = false;
  const say = (text) => {
    notice ??= showNotice({ text, kind: "busy" }, button("Cancel", "Cancel the upload", () => (isCancelled = true)));
    notice.firstChild.textContent = text;
  };
  try {
    for (const [role, file] of Object.entries(files)) {
      if (file.size > limit) throw Error(`${file.name} is ${megabytes(file.size)}; the limit for an upload is ${megabytes(limit)}.`);
      const { id } = (uploads[role] = { id: `${Math.random()}`, name: file.name });
      for (let start = 0; start < file.size && !isCancelled; start += PIECE_BYTES) {
        if (file.size > PIECE_BYTES) say(`Uploading ${file.name}: ${Math.round((100 * start) / file.size)}%`);
        const piece = file.slice(start, start + PIECE_BYTES).arrayBuffer();
        await channel.send({ piece: id }, [await piece.catch(({ message }) => Promise.reject(Error(`${file.name} could not be read: ${message}`)))]);
      }
    }
  } catch (error) {
    showNotice({ text: error.message, kind: "error" });
    isCancelled = true;
  }
  notice?.remove();
  if (!isCancelled) return channel.send({ ...message, uploads });
  return Promise.all(Object.values(uploads).map(({ id }) => channel.send({ discard: id })));
}

function download(name, bytes) {
  const link = element("a", { href: URL.createObjectURL(new Blob([bytes])), download: name });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Resolves once plotly.js has started. Unless the page has brought it, one panel fetches it for all. */
function needPlotly(channel, signal) {
  if (window.Plotly && "voila" in document.body.dataset) return Promise.resolve();
  const shared = (window.causalprismPlotly ??= Promise.withResolvers());
  const ask = () => {
    // No answer comes to a panel that has been removed, or whose kernel has gone.
    const isAwaited = shared.asked && !shared.asked.signal.aborted && Date.now() < shared.asked.until;
    if (shared.script || signal.aborted) return;
    // The panel that asks does not look again, so a dead one cannot keep the turn.
    if (isAwaited) return setTimeout(ask, 200);
    shared.asked = { signal, until: Date.now() + PATIENCE_MS };
    channel.send({ plotly: true }, [], { quietly: true }).then((zipped) => (shared.script ??= runZipped(zipped).finally(shared.resolve)));
  };
  ask();
  return shared.promise;
}

async function runZipped(pieces) {
  const stream = new Blob(pieces).stream().pipeThrough(new DecompressionStream("gzip"));
  const source = new Blob([await new Response(stream).blob()], { type: "text/javascript" });
  const script = element("script", { src: URL.createObjectURL(source) });
  await new Promise((resolve) => {
    script.onload = script.onerror = resolve;
    document.head.append(script);
  });
  URL.revokeObjectURL(script.src);
}
