export default function couldfail(pi) {
  let briefing = "";
  let sentBack = false;
  const message = (content, display) => ({ customType: "couldfail", content, display });

  async function send(event, ctx, fields) {
    const session = ctx.sessionManager;
    const common = { session_id: session.getSessionId(), transcript_path: session.getSessionFile(), cwd: ctx.cwd };
    const answer = await runHook(event, { ...common, ...fields }, !ctx.hasUI);
    if (answer.person && ctx.hasUI) ctx.ui.notify(answer.person, "info");
    else if (answer.person) console.error(answer.person);
    return answer;
  }

  pi.on("session_start", async (event, ctx) => {
    // `pi --continue` gives "startup" as its reason too.
    const resumed = ctx.sessionManager.getEntries().some((entry) => entry.type === "message");
    const source = resumed ? "resume" : event.reason === "new" ? "clear" : "startup";
    briefing = (await send("SessionStart", ctx, { source })).context;
  });

  pi.on("before_agent_start", async (event, ctx) => {
    const { context } = await send("UserPromptSubmit", ctx, { prompt: event.prompt });
    const text = [briefing, context].filter(Boolean).join("\n");
    [briefing, sentBack] = ["", false];
    return text ? { message: message(text, false) } : undefined;
  });

  pi.on("agent_before_settle", async (event, ctx) => {
    if (event.outcome !== "completed") return undefined;
    const last = event.context.contextMessages.findLast((each) => each.role === "assistant");
    const fields = { stop_hook_active: sentBack, last_assistant_message: textOf(last?.content ?? []) };
    const { note } = await send("Stop", ctx, fields);
    sentBack = Boolean(note);
    if (!note) return undefined;
    return { entries: [...event.entries, { type: "custom_message", ...message(note, true) }], continue: true };
  });

  pi.on("session_shutdown", async (event, ctx) => {
    if (event.reason !== "reload") await send("SessionEnd", ctx, {});
  });
}
