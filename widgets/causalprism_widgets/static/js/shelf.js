// The drafts in this browser's IndexedDB. A draft names its files by digest, and they are stored apart.

// Browsing through examples must not push edited work off the shelf, so each has its own count.
const MOST_EDITED = 20;
const MOST_UNEDITED = 5;

const answered = (asked) =>
  new Promise((resolve, reject) => {
    asked.onsuccess = asked.oncomplete = () => resolve(asked.result);
    asked.onerror = asked.onabort = (event) => reject(event.target.error);
  });

const shelf = {
  async open(mode) {
    this.database ??= answered(
      Object.assign(indexedDB.open("causalprism", 1), {
        onupgradeneeded({ target }) {
          target.result.createObjectStore("drafts", { keyPath: "key" });
          target.result.createObjectStore("files");
        },
      }),
    );
    const transaction = (await this.database).transaction(["drafts", "files"], mode);
    return { transaction, drafts: transaction.objectStore("drafts"), files: transaction.objectStore("files") };
  },

  /** One tab's drafts, the newest first. */
  async list(kind) {
    const all = await answered((await this.open()).drafts.getAll());
    return all.filter((draft) => draft.kind === kind).sort((a, b) => b.time - a.time);
  },

  async file(digest) {
    return answered((await this.open()).files.get(digest));
  },

  /** Store `draft`, with those of its files that are new, by digest. */
  put(draft, blobs = {}) {
    return this.change(({ drafts, files }) => {
      drafts.put(draft);
      for (const [digest, blob] of Object.entries(blobs)) files.put(blob, digest);
    });
  },

  remove(keys) {
    return this.change(({ drafts }) => keys.forEach((key) => drafts.delete(key)));
  },

  /** After `work`, the oldest drafts go, and so do the files that no draft needs. */
  async change(work) {
    const { transaction, drafts, files } = await this.open("readwrite");
    const tidy = async () => {
      const [counts, needed] = [{}, new Set()];
      for (const draft of (await answered(drafts.getAll())).sort((a, b) => b.time - a.time)) {
        const sort = `${draft.kind} ${draft.isEdited}`;
        counts[sort] = (counts[sort] ?? 0) + 1;
        if (counts[sort] > (draft.isEdited ? MOST_EDITED : MOST_UNEDITED)) drafts.delete(draft.key);
        else for (const [, digest] of Object.values(draft.files)) needed.add(digest);
      }
      for (const digest of await answered(files.getAllKeys())) if (!needed.has(digest)) files.delete(digest);
    };
    work({ drafts, files });
    await Promise.all([tidy(), answered(transaction)]);
  },
};
