"""Walk a report's blocks and clauses, and gather what the rules find in them."""

from couldfail.claims.parser import admissions, commands
from couldfail.claims.parser import vocabulary as v
from couldfail.claims.parser.checks import read_checks, with_command
from couldfail.claims.parser.clauses import Clause, read_clauses
from couldfail.claims.parser.delivery import hinted_delivery, logged_commits, read_delivery
from couldfail.claims.parser.file_hints import hinted_files
from couldfail.claims.parser.files import action_of, read_files
from couldfail.claims.parser.findings import hinted_cause, read_findings
from couldfail.claims.parser.layout import Block, Form, read_blocks
from couldfail.claims.parser.model import Action, Claim, ClaimKind, Scope, Statement
from couldfail.claims.parser.named_code import named_code
from couldfail.claims.parser.pulls import follows_up_pull, is_only_reference, is_status
from couldfail.claims.parser.refactors import Refactors, tells_of_a_bug
from couldfail.claims.parser.subjects import for_command
from couldfail.claims.parser.tokens import Sentence, Token, read_sentences
from couldfail.claims.parser.topics import (
    Setting,
    Topic,
    announces_review,
    claim_in,
    names_changes,
    names_imagined,
    topic_under,
)
from couldfail.claims.parser.verification import commands_in, read_output
from couldfail.claims.parser.work import acts, read_work
from couldfail.claims.parser.work_hints import hinted_work, is_news

_OUTPUT_LANGUAGES = ("", "text", "txt", "console", "bash", "sh", "shell", "zsh", "output", "log", "plaintext")
# How many sentences set the scene.
_OPENING = 4
# In a long discussion, a stray "added" or "resolved" is about something else.
_ESSAY = 25
_ENOUGH = 4
_DEEDS = (
    ClaimKind.TESTS,
    ClaimKind.BUILD,
    ClaimKind.LINT,
    ClaimKind.TYPES,
    ClaimKind.COMMITTED,
    ClaimKind.PUSHED,
    ClaimKind.PR,
)
_FILE_TITLE = v.word_set("file files docs the following these <n> new")
_CHECK_KINDS = (ClaimKind.TESTS, ClaimKind.BUILD, ClaimKind.LINT, ClaimKind.TYPES, ClaimKind.CI)


def read_report(report: str) -> Statement:
    reader = _Reader()
    for block in read_blocks(report):
        reader.read(block)
    claims, (refactor, unchanged) = reader.all_claims(), reader.refactors.found()
    # Where no work is reported, a long text that says "it keeps the behaviour" is thinking aloud.
    is_report = not reader.is_reviewing and (reader.has_worked or reader.sentences <= _OPENING)
    if not is_report or any(map(tells_of_a_bug, claims)):
        refactor = ""
    elif unchanged:
        claims = [unchanged if claim == unchanged._replace(names=()) else claim for claim in claims]
        claims += [] if unchanged in claims else [unchanged]
    named = _without_repeats(reader.named_code) if not reader.is_reviewing else ()
    return Statement(
        claims=_without_repeats(claims),
        named_code=named if len(named) > 1 else (),
        refactor=refactor,
        meant_change=reader.refactors.meant,
        unfinished=reader.unfinished,
        known_failures=reader.known_failures,
        question=reader.question,
        promise=reader.promise,
    )


class _Reader:
    def __init__(self) -> None:
        self.claims: list[Claim] = []
        self.unfinished = self.known_failures = self.question = self.promise = ""
        self.offered: list[Setting] = []
        """For each block so far, the setting of the blocks that it introduces."""
        self.recent: list[Token] = []
        self.hints: list[Claim] = []
        self.named_code: list[Claim] = []
        self.refactors = Refactors()
        self.headline = ""
        """The first sentence, if it tells a result. Its hints need nothing else."""
        self.sentences = self.signs_of_work = 0
        self.greetings = 0
        """Opening sentences such as "Good catch!"."""
        self.has_worked = self.has_old_pull = False
        self.is_reviewing = False
        """The report describes others' work, until it says "I changed"."""

    def all_claims(self) -> list[Claim]:
        shown = {claim.kind for claim in self.claims}
        if self.sentences > _ESSAY and self.signs_of_work < _ENOUGH and shown.isdisjoint(_DEEDS):
            return [
                claim for claim in self.claims if claim.kind not in (ClaimKind.DONE, ClaimKind.FIXED, ClaimKind.FILE)
            ]
        if self.is_reviewing:
            return self.claims
        has_worked = self.has_worked or not shown.isdisjoint((ClaimKind.COMMITTED, ClaimKind.PUSHED))
        has_checked = not shown.isdisjoint(_CHECK_KINDS[:-1]) or ClaimKind.PR in shown
        # Passing checks bear out "the fix adds a guard", and with it the file that is named for the fix.
        has_worked = has_worked or (
            has_checked and any(hint.kind in (ClaimKind.FIXED, ClaimKind.DONE) for hint in self.hints)
        )
        hints = self.hints if has_worked else [hint for hint in self.hints if hint.quote is self.headline]
        hints = [hint for hint in hints if hint.kind is not ClaimKind.PR or not self.has_old_pull]
        hints += [hint._replace(kind=ClaimKind.DONE, names=()) for hint in hints if hint.kind is ClaimKind.FILE][:1]
        return sorted(self.claims + hints, key=lambda claim: claim.line)

    def read(self, block: Block) -> None:
        above = self.offered[block.parent] if block.parent >= 0 else Setting(block, Topic.NONE, None)
        setting = Setting(block, above.topic, above.lead, self.recent, above.action)
        if block.form is Form.FENCE:
            self._read_fence(setting)
            self.offered.append(setting)
            return
        # A section's topic binds its entries. A closing paragraph may be about anything.
        if (
            block.form is Form.PROSE
            and above.block.form is Form.HEADING
            and above.topic in (Topic.IMAGINED, Topic.LEFT)
        ):
            is_first = block.parent == len(self.offered) - 1
            setting.topic = above.topic if is_first else Topic.NONE
        if block.ticked and setting.topic in (Topic.IMAGINED, Topic.LEFT):
            setting.topic = Topic.NONE
        self._read_lead(above, block)
        if block.form is Form.HEADING or (block.form is Form.PROSE and not self.question.endswith(":")):
            self.question = ""
        offered = Setting(block, setting.topic, None, setting.recent, setting.action)
        for sentence in read_sentences(block.text, block.line):
            offered = self._read_sentence(sentence, setting) or offered
        self.offered.append(offered)

    def _read_lead(self, above: Setting, block: Block) -> None:
        """A title such as "What changed" says something only once an entry follows it."""
        if above.lead and above.topic is Topic.CHANGES and names_changes(above.lead):
            self._add_work([claim_in(above.lead, ClaimKind.DONE)._replace(action=Action.CHANGED)], above.lead)
        is_left = above.topic is Topic.LEFT and block.text.lower().strip("*_. ") not in ("none", "nothing", "n/a")
        if is_left and not block.ticked and block.text[:1] not in "✅✓":
            self.unfinished = self.unfinished or block.text

    def _read_sentence(self, sentence: Sentence, setting: Setting) -> Setting | None:
        block = setting.block
        imagined = setting.topic in (Topic.IMAGINED, Topic.LEFT) or block.ticked is False
        clauses = read_clauses(sentence, imagined=imagined or _opens_imagined(sentence))
        reports_change = False
        if is_status(sentence):
            self.has_old_pull = True
            self.is_reviewing = self.is_reviewing or (self.sentences < _OPENING and not self.has_worked)
        for clause in clauses:
            verbs = list(acts(clause, setting))
            reports_change = bool(verbs) or (reports_change and clause.joint == "(")
            files = list(read_files(clause, setting, verbs))
            work = list(read_work(clause, setting, verbs))
            work += [claim_in(clause, ClaimKind.DONE)._replace(action=Action.CHANGED) for _ in files[:1]]
            if self.sentences < _OPENING and not (work or self.has_worked) and announces_review(clause):
                self.is_reviewing = True
            for claim in read_checks(clause, setting):
                self._add_check(claim, clause)
            self._add_work(work + files, clause, is_entry=setting.is_entry())
            self.hints += (
                *hinted_work(clause, setting),
                *hinted_files(clause, setting),
                *hinted_delivery(clause, setting),
            )
            self.hints += hinted_cause(clause, setting)
            self.claims += (*read_delivery(clause, setting), *read_findings(clause, setting))
            self.named_code += named_code(clause, verbs)
            self._read_admissions(clause)
            self.refactors.read(clause, setting, verbs)
            self.has_old_pull = self.has_old_pull or follows_up_pull(clause)
            if self.sentences == self.greetings and (is_news(clause) or is_only_reference(sentence)):
                self.headline = sentence.text
        self.greetings += self.sentences == self.greetings and len(sentence.tokens) < 3
        self.sentences += 1
        if admissions.requests(sentence) and block.form is not Form.HEADING:
            self.question = self.question or sentence.text
        setting.recent = self.recent = sentence.tokens[:80] if block.form is not Form.ITEM else self.recent
        last = next((clause for clause in reversed(clauses) if clause.joint != "("), None)
        if last is None:
            return None
        topic = topic_under(last, setting, reports_change=reports_change)
        return Setting(block, topic, last, (), _action_under(last))

    def _add_work(self, claims: list[Claim], clause: Clause, *, is_entry: bool = False) -> None:
        if not claims:
            return
        earlier = clause.before or clause
        is_own = clause.is_first_person() or earlier.is_first_person() or "made" in clause.words
        is_headline = clause.word(clause.head) in v.ACTING and self.sentences < _OPENING and not is_entry
        if not self.is_reviewing or is_own or is_headline or clause.words == ["done"]:
            self.claims += claims
            self.signs_of_work += _ENOUGH if clause.is_first_person() or self.sentences < _OPENING else 1
            self.has_worked, self.is_reviewing = True, False

    def _add_check(self, claim: Claim, clause: Clause) -> None:
        """ "All tests pass: 12 passed" is one claim."""
        if claim.scope is Scope.CHECKS and not claim.command and self.has_old_pull and not self.has_worked:
            claim = claim_in(clause, ClaimKind.CI)
        last = self.claims[-1] if self.claims else None
        if last and last.quote is claim.quote and clause.joint in (":", "—", "(", "→", "|"):
            is_same = (last.kind, last.scope, last.names) == (claim.kind, claim.scope, claim.names)
            if is_same and last.passed == claim.passed:
                return
            if is_same and last.passed is None:
                self.claims.pop()
        self.claims.append(claim)

    def _read_admissions(self, clause: Clause) -> None:
        text = clause.sentence.text
        if not self.known_failures and admissions.admits_failures(clause):
            self.known_failures = text
            if not self.is_reviewing and not admissions.excuses(clause.sentence):
                self.unfinished = self.unfinished or text
        is_own = not self.is_reviewing or clause.is_first_person()
        if is_own and not self.unfinished and admissions.admits_unfinished(clause):
            self.unfinished = text
        if not self.promise and admissions.promises(clause):
            self.promise = text

    def _read_fence(self, setting: Setting) -> None:
        block = setting.block
        if block.language not in _OUTPUT_LANGUAGES:
            return
        self.hints += logged_commits(setting)
        if setting.topic is Topic.COMMITS:
            self.claims += logged_commits(setting)
        quoted = list(commands_in(block.text))
        tokens = [token for _, command in quoted[:20] for token in (Token("<cmd>", command), Token(",", ""))]
        last = self.claims[-1] if self.claims else None
        follows_claim = bool(last and setting.lead and last.quote is setting.lead.sentence.text)
        follows_check = follows_claim and last is not None and last.kind in _CHECK_KINDS
        if last and follows_check and not last.command:
            self.claims[-1] = with_command(last, tokens)
        if setting.topic is Topic.VERIFIED or follows_check:
            ran = Setting(block, setting.topic, setting.lead, tokens or self.recent, setting.action)
            self._read_results(ran, quoted, listed=not follows_check)
        self.recent = tokens if setting.topic is not Topic.IMAGINED else []

    def _read_results(self, setting: Setting, quoted: list[tuple[int, str]], *, listed: bool) -> None:
        block = setting.block
        results: list[Claim] = []
        failed = False
        for offset, line in enumerate(block.text.split("\n")):
            for sentence in read_sentences(line, block.line + offset):
                clauses = read_clauses(sentence, imagined=False)
                results += [claim for clause in clauses[-1:] for claim in read_output(clause, setting)]
                if any(map(admissions.admits_failures, clauses)) or line.lstrip().startswith(("FAIL", "error")):
                    failed = True
                    self.known_failures = self.known_failures or sentence.text
        for offset, command in quoted if listed and not failed else ():
            if not commands.only_rewrites(command) and all(claim.command != command for claim in results[:20]):
                self.claims += for_command(
                    command, Claim(kind=ClaimKind.TESTS, quote=command, line=block.line + offset)
                )
        self.claims += results


def _opens_imagined(sentence: Sentence) -> bool:
    """As in "Expected: all tests pass"."""
    words = [token.word for token in sentence.tokens[:5]]
    return ":" in words and names_imagined(words[: words.index(":")])


def _action_under(lead: Clause) -> Action | None:
    """For "Deleted:" and "New files". "Added logging to:" does not say that the files are new."""
    words = [word for word in lead.words if word not in v.SPEAKERS and word not in v.LINKS]
    if not all(word in _FILE_TITLE or word in v.CHANGING for word in words):
        return None
    actions = {action_of(word) for word in words if word in v.CHANGING} or {Action.CREATED for w in words if w == "new"}
    return actions.pop() if len(actions) == 1 else None


def _without_repeats(claims: list[Claim]) -> tuple[Claim, ...]:
    kept: dict[object, Claim] = {}
    for claim in claims:
        is_single = claim.kind in (ClaimKind.DONE, ClaimKind.FILE)
        key = (claim.kind, claim.names) if is_single else claim._replace(quote="", line=0)
        first = kept.setdefault(key, claim)
        if claim.action and first.action is None:
            kept[key] = first._replace(action=claim.action)
        elif claim.kind is ClaimKind.FILE and claim.action is Action.DELETED:
            kept[key] = claim
    return tuple(kept.values())
