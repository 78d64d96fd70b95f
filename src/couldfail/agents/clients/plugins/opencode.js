// OpenCode has no stop hook. This judges a session when it goes idle, and sends a note as the next prompt.
// `opencode run` exits at the first idle, but waits for `dispose`, so the rest of the turn takes place there.
const headless = process.argv.slice(2).includes("run");
// Shared, since OpenCode starts the plug-in a second time when a prompt comes during `dispose`.
const sessions = new Map();

export const Couldfail = async ({ client, directory }) => {
  const request = (path, body) => ({ path, body, throwOnError: true });
  const call = async (method, id, body) => (await client.session[method](request({ id }, body))).data;
  const read = async (id) => ({ info: await call("get", id), messages: await call("messages", id) });

  async function tell(message) {
    if (message && headless) console.error(message);
    else if (message) await client.tui.showToast({ body: { message, variant: "info", duration: 20000 } });
  }

  // OpenCode keeps sessions in a database, so the hook reads a copy in the form of `opencode export`.
  async function send(event, session, transcript, fields) {
    const file = `${session.folder}/session.json`;
    if (transcript) {
      fs.writeFileSync(`${file}.new`, JSON.stringify(transcript));
      fs.renameSync(`${file}.new`, file);
    }
    const common = { session_id: session.id, transcript_path: file, cwd: directory };
    const answer = await runHook(event, { ...common, ...fields }, headless);
    await tell(answer.person);
    return answer;
  }

  async function judge(session) {
    for (;;) {
      const transcript = await read(session.id);
      const { info, parts } = transcript.messages.at(-1);
      // A compaction and the person's own shell command end in a message too, but in no report.
      if (info.id === session.judged || !info.time.completed || info.summary || !(info.finish || info.error)) return;
      session.judged = info.id;
      if (info.error || info.finish === "tool-calls") {
        return tell(headless && "couldfail: not verified: the turn was cut off by an error or a refused permission");
      }
      // `opencode run` has stopped printing by now.
      if (headless && session.note) console.error(textOf(parts));
      const fields = { stop_hook_active: Boolean(session.note), last_assistant_message: textOf(parts) };
      session.note = (await send("Stop", session, transcript, fields)).note;
      if (!session.note) continue;
      if (headless) console.error(session.note);
      const { agent, model } = transcript.messages.findLast((each) => each.info.role === "user").info;
      const note = { type: "text", text: session.note };
      await call("prompt", session.id, { agent, model, variant: model.variant, parts: [note] });
    }
  }

  const failed = (error) => tell(unverified({ message: error.message ?? JSON.stringify(error) }).systemMessage);
  const judged = (session) => (session.judging = session.judging.then(() => judge(session)).catch(failed));

  async function prompted(id, message, parts) {
    let session = sessions.get(id);
    if (session?.note && textOf(parts) === session.note) return;
    const transcript = await read(id);
    // A subagent's work is judged with its parent's.
    if (transcript.info.parentID) return;
    const answers = [];
    if (!session) {
      const folder = fs.mkdtempSync(`${process.env.TMPDIR || "/tmp"}/couldfail-opencode-`);
      sessions.set(id, (session = { id, directory, folder, judging: Promise.resolve() }));
      const source = transcript.messages.length ? "resume" : "startup";
      answers.push(await send("SessionStart", session, transcript, { source }));
    }
    session.note = "";
    transcript.messages.push({ info: message, parts });
    answers.push(await send("UserPromptSubmit", session, transcript, { prompt: textOf(parts) }));
    const text = answers.map((answer) => answer.context).filter(Boolean).join("\n");
    // Parts are ordered by their ids.
    const place = { id: `${parts.at(-1).id}c`, sessionID: id, messageID: message.id };
    if (text) parts.push({ ...place, type: "text", synthetic: true, text });
  }

  let leaving = false;
  return {
    "chat.message": ({ sessionID }, { message, parts }) => prompted(sessionID, message, parts).catch(failed),

    async event({ event: { type, properties } }) {
      if (type === "session.idle" && sessions.has(properties.sessionID)) judged(sessions.get(properties.sessionID));
      if (type === "permission.asked" && leaving && headless) {
        // Nobody is left to answer, and the turn would wait for ever.
        const path = { id: properties.sessionID, permissionID: properties.id };
        await client.postSessionIdPermissionsPermissionId(request(path, { response: "reject" })).catch(failed);
      }
    },

    async dispose() {
      leaving = true;
      for (const session of [...sessions.values()].filter((each) => each.directory === directory)) {
        if (headless) await judged(session);
        sessions.delete(session.id);
        await send("SessionEnd", session).catch(failed);
        fs.rmSync(session.folder, { recursive: true, force: true });
      }
    },
  };
};
