import assert from "node:assert/strict";
import { test } from "node:test";
import { button, eventually, openRig, signedIn, until } from "./harness.js";

/** Taps what the page sends to its loudspeaker, and notes how long each piece waits. */
function tapSpeaker() {
  const { connect } = AudioNode.prototype;
  const { start } = AudioBufferSourceNode.prototype;
  window.longestWait = 0;
  AudioNode.prototype.connect = function (to) {
    if (to instanceof AudioDestinationNode) {
      if (window.tap?.context !== this.context) window.tap = new AnalyserNode(this.context, { fftSize: 4096 });
      connect.call(this, window.tap);
    }
    return connect.call(this, to);
  };
  AudioBufferSourceNode.prototype.start = function (when) {
    window.longestWait = Math.max(window.longestWait, when - this.context.currentTime);
    start.call(this, when);
  };
}

/** Gives the loudest frequency, to the nearest 100 Hz. */
function pitch() {
  if (window.tap?.context.state !== "running") return 0;
  const levels = new Float32Array(window.tap.frequencyBinCount);
  window.tap.getFloatFrequencyData(levels);
  return Math.round((levels.indexOf(Math.max(...levels)) * window.tap.context.sampleRate) / window.tap.fftSize / 100) * 100;
}

test("a person turns sound on, hears the page with no growing delay, and mutes it", async (t) => {
  const rig = await openRig(t, { surface: "browser" });
  const evaluate = (script) => rig.act("evaluate", { expression: `${script}; 1` });
  await evaluate("audio = new AudioContext(); tone = new OscillatorNode(audio, { frequency: 700 })");
  await evaluate("tone.connect(audio.destination); tone.start()");
  const page = await signedIn(t, rig);
  await page.evaluate(tapSpeaker);

  await button(page, "Unmute").click();
  await eventually(() => page.evaluate(pitch), 700);

  await page.evaluate(() => {
    for (const end = performance.now() + 1500; performance.now() < end;);
  });
  await evaluate("tone.frequency.value = 1200");
  await eventually(() => page.evaluate(pitch), 1200);
  const longestWait = await page.evaluate(() => window.longestWait);
  assert(longestWait < 0.25, `after a stall, a piece waited ${longestWait} s`);

  await button(page, "Mute").click();
  await until("the speaker is off", () => page.evaluate(() => window.tap.context.state === "closed"));
  await evaluate("tone.frequency.value = 300");
  await button(page, "Unmute").click();
  await eventually(() => page.evaluate(pitch), 300);
});
