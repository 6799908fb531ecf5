// A person's clipboard, which may hold an image.

/** @param {Blob} blob @returns {Promise<string>} */
function base64Of(blob) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

/** @param {{textLimit: number, imageLimit: number}} limits @returns {Promise<object>} */
async function exportClipboard({ textLimit, imageLimit }) {
  const items = await secureClipboard().read();
  const [text, image] = await Promise.all(
    ["text/plain", "image/png"].map((type) => items.find((item) => item.types.includes(type))?.getType(type)),
  );
  if ((text?.size ?? 0) > textLimit || (image?.size ?? 0) > imageLimit) return { oversize: true };
  return { text: await text?.text(), png: image && (await base64Of(image)) };
}

/** Browsers put no other type of image on a clipboard. @param {Blob} image @returns {Promise<Blob>} */
async function asPNG(image) {
  if (image.type === "image/png") return image;
  const bitmap = await createImageBitmap(image);
  const canvas = new OffscreenCanvas(bitmap.width, bitmap.height);
  canvas.getContext("2d")?.drawImage(bitmap, 0, 0);
  return canvas.convertToBlob();
}

/** @param {{text: string, image: {media_type: string, base64: string}}} content @returns {Promise<void>} */
function importImage({ text, image }) {
  const clipboard = secureClipboard();
  const decoded = atob(image.base64);
  const bytes = new Uint8Array(decoded.length).map((_, index) => decoded.charCodeAt(index));
  const forms = { "image/png": asPNG(new Blob([bytes], { type: image.media_type })) };
  return clipboard.write([new ClipboardItem(text ? { ...forms, "text/plain": new Blob([text], { type: "text/plain" }) } : forms)]);
}

/** @returns {Promise<boolean>} */
async function holdsImage() {
  return (await secureClipboard().read()).some((item) => item.types.includes("image/png"));
}
