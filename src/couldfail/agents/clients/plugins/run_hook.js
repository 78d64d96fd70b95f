// Written by `couldfail init --agent`, which replaces any edit. The commands are in ../couldfail.json.
import { spawn } from "node:child_process";
import fs from "node:fs";

const unverified = (error) => ({ systemMessage: `couldfail: not verified: ${error.message}` });

function output(handler, payload, headless) {
  // Only the hook gets this variable, so no command of the agent's can inherit it.
  const env = { ...process.env, COULDFAIL_HEADLESS: headless ? payload.session_id : "" };
  return new Promise((resolve, reject) => {
    const child = spawn("/bin/sh", ["-c", handler.command], { cwd: payload.cwd, env, detached: true });
    const seconds = handler.timeout ?? 600;
    const timer = setTimeout(() => {
      const late = `the hook did not answer within ${seconds} s`;
      try {
        // The whole group, so that the shell's children go with it.
        process.kill(-child.pid);
        reject(new Error(late));
      } catch (error) {
        reject(new Error(`${late}, and could not be ended: ${error.message}`));
      }
    }, seconds * 1000);
    let out = "";
    let err = "";
    child.stdout.setEncoding("utf8").on("data", (text) => (out += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (err += text));
    // A command that reads no input closes the pipe, and its answer still counts.
    child.stdin.on("error", (error) => error.code === "EPIPE" || reject(error));
    child.on("error", reject).on("close", (code, signal) => {
      clearTimeout(timer);
      if (code === 0) resolve(out);
      else reject(new Error(`the hook ended with ${code ?? signal}: ${err.trim()}`));
    });
    child.stdin.end(JSON.stringify(payload));
  });
}

// Gives the note that sends the agent back, the text for the person, and the text for the agent's next request.
async function runHook(event, fields, headless) {
  const answers = [];
  try {
    const { hooks } = JSON.parse(fs.readFileSync(new URL("../couldfail.json", import.meta.url), "utf8"));
    for (const handler of hooks[event] ?? []) {
      const out = await output(handler, { ...fields, hook_event_name: event }, headless);
      answers.push(JSON.parse(out.trim() || "{}"));
    }
  } catch (error) {
    answers.push(unverified(error));
  }
  const joined = (pick) => answers.map(pick).filter(Boolean).join("\n");
  return {
    note: joined((answer) => answer?.decision === "block" && answer.reason),
    person: joined((answer) => answer?.systemMessage),
    context: joined((answer) => answer?.hookSpecificOutput?.additionalContext),
  };
}

function textOf(parts) {
  return parts.flatMap((part) => (part.type === "text" && !part.synthetic ? [part.text] : [])).join("\n");
}
