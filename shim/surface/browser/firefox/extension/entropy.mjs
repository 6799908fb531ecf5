// Reseeds NSS, whose generator a snapshot would clone. It runs in every process.
import { ctypes } from "resource://gre/modules/ctypes.sys.mjs";

// NSS serves small requests from what is left of its last 32-byte block, which a
// seed does not change. Two requests of nearly a block always replace it.
const FLUSH_BYTES = 31;

export class RigsEntropyChild extends JSProcessActorChild {
  /** @param {{data: Uint8Array}} message */
  receiveMessage({ data: seed }) {
    const nss = ctypes.open("libnss3.so");
    const started = nss.declare("NSS_IsInitialized", ctypes.default_abi, ctypes.int);
    const update = nss.declare("PK11_RandomUpdate", ctypes.default_abi, ctypes.int, ctypes.uint8_t.ptr, ctypes.size_t);
    const generate = nss.declare("PK11_GenerateRandom", ctypes.default_abi, ctypes.int, ctypes.uint8_t.ptr, ctypes.int);
    const flush = () => generate(new Uint8Array(FLUSH_BYTES), FLUSH_BYTES);
    // One that starts later seeds itself from the kernel.
    if (started() && (update(seed, seed.length) !== 0 || flush() !== 0 || flush() !== 0)) {
      throw new Error("NSS refused a new seed");
    }
  }
}
