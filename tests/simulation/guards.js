// The guards that `mutate.js` removes, one at a time. Each edit is [file, text, replacement], and
// its text must occur exactly once in the file.

/** @typedef {[string, string, string]} Edit */

const rules = "messages/lifecycle.cpp";
const disk = "persistence/content/filesystem/";
const batch = `${disk}file_batch.cpp`;
const journal = `${disk}journal.cpp`;
const replay = `${disk}journal_replay.cpp`;
const writer = `${disk}segment_writer.cpp`;

/**
 * Makes a rule of the lifecycle accept any token.
 * @param {string} start Text that ends with the brace that opens the rule's body.
 * @returns {Edit[]}
 */
function withoutToken(start) {
  return [[rules, start, `${start} token = row.token;`]];
}

/**
 * @param {string} name
 * @param {string} [more] The parameters after the token.
 */
function fencedRule(name, more = "") {
  return withoutToken(`void ${name}(upload& row, timestamp now, fencing_token token${more}) {`);
}

/** @type {Record<string, Edit[]>} */
export const guards = {
  "sync of a segment": [[batch, "files_.disk().sync_all(files);", ""]],
  "sync of a segment's name": [[batch, "sync_staging_ |= writer->needs_name_synced();", ""]],
  "sync of an undo": [
    [writer, "file_->truncate(length_);", "file_->truncate(length_); needs_sync_ = false;"],
  ],
  "sync of an assembly": [[`${disk}filesystem_store.cpp`, "file_->sync();", ""]],
  "sync of an assembly's name": [[`${disk}filesystem_store.cpp`, "staging_.sync();", ""]],
  "sync of a publish": [[batch, "if (sync_published_) published.sync();", ""]],
  "sync of a dead node's publish": [
    [batch, "source_of(row).length);\n    sync_published_ = true;", "source_of(row).length);"],
  ],
  "sync of a removal": [[batch, "sync_staging_ = sync_published_ = true;", ""]],
  "no second try of a failed sync": [
    [
      batch,
      "files_.disk().sync_all(files);",
      "try { files_.disk().sync_all(files); } catch (const failure&) { files_.disk().sync_all(files); }",
    ],
  ],
  "no undo after a doubtful commit": [
    ["actors/session/appender.cpp", "writer = std::move(writer_);", "writer = writer_;"],
    ["actors/session/appender.cpp", " && cause.code != errc::outcome_unknown", ""],
    ["actors/session/appender.cpp", "writer_.reset();\n  const result<> recorded", "const result<> recorded"],
  ],

  "sync of a journal record": [[`${disk}journal_file.cpp`, "file_->sync();", ""]],
  "sync of a journal file's name": [[`${disk}journal_file.cpp`, "directory.sync();", ""]],
  "a failed append is not relied on": [
    [batch, "!journal_.append(records))", "(journal_.append(records), false))"],
  ],
  "sync before a trim": [[journal, "    sync_all_files();\n  } catch", "  } catch"]],
  "a trim does not cover a later rename": [
    [journal, "!each->is_retired && each->staged_names", "each->staged_names"],
  ],
  "rewriting after a failed trim": [[journal, "if (has_failed_) write_again", "if (false) write_again"]],
  "the digest of an unsynced file": [
    [`${disk}filesystem_store.cpp`, "journal_.has_record_of(row) &&", "false &&"],
  ],
  "replay at a start": [[journal, "replay.restore(record);", "(void)record, (void)replay;"]],
  "sync of the journal before a replay": [[`${disk}journal_file.cpp`, "if (!end) file->sync();", ""]],
  "sync of a replay": [[journal, "if (is_usable) sync_all_files();", ""]],
  "a replay spares ended uploads": [[replay, "has_ended(row) || ", ""]],
  "a replay checks the digest": [[replay, "digest == sha256(content)", "digest != content"]],

  "token in the mailbox": [
    [
      "actors/session/writer_slot.cpp",
      "!writer_ || writer_->held()->token() != token",
      "!writer_ || token == fencing_token{}",
    ],
  ],
  "token of an append": withoutToken("const progress& made) {"),
  "token of a renewal": withoutToken("fencing_token token, bool active) {"),
  "token of a reservation": withoutToken("fencing_token token, std::uint64_t bytes) {"),
  "token of a conflict": fencedRule("mark_conflict", ", const std::string& reason"),
  "token of HELD": fencedRule("hold"),
  "token of VERIFYING": withoutToken(
    "const source& made,\n                     const std::string& digest) {",
  ),
  "token of an approval": fencedRule("approve"),
  "token of a rejection": fencedRule("reject", ", const error& cause"),
  "token of READY": fencedRule("mark_ready"),
  "token of LOST": fencedRule("mark_lost"),
  "token of a postponement": fencedRule("postpone", ", const std::string& reason"),
  "token of parking": fencedRule("park", ", const std::string& reason"),
  "token of a cleanup": [
    [rules, "row.token != token || !has_ended(row)", "token == fencing_token{}"],
  ],

  sealing: [[rules, "if (row.writing) seal(row, now);", "(void)seal;"]],
  "a probe fences": [[rules, "if (row.writing) raise_token(row, now);", "(void)row, (void)now;"]],
  "a claim raises the token": [
    [
      rules,
      "raise_token(row, now);\n  enter(row, now, state, detail);",
      "enter(row, now, state, detail);",
    ],
  ],
  "a claim rechecks its reason": [[rules, "!due_at || *due_at > now", "!due_at"]],
  "a claim spares PUBLISHING": [
    [
      rules,
      "if (row.state == upload_state::publishing)\n    fail(is_ambiguous",
      "if (false)\n    fail(is_ambiguous",
    ],
  ],
  "reclaim of a stale claim": [
    [
      "messages/upload.cpp",
      "if (has_ended(row)) return row.lease_until;",
      "if (has_ended(row) && row.lease_until == timestamp{}) return row.lease_until;",
    ],
  ],
  "recovery looks at the source first": [
    [
      `${disk}filesystem_store.cpp`,
      "const bool is_staged = staging().status(source_name(row)).has_value();\n" +
        "    if (published().status(row.id.text())) return whereabouts::published;",
      "if (published().status(row.id.text())) return whereabouts::published;\n" +
        "const bool is_staged = staging().status(source_name(row)).has_value();",
    ],
  ],
  "recovery looks again after a failed rename": [
    [
      "actors/recovery/recovery.cpp",
      "place = co_await look();\n      if",
      "renamed.value(); place = co_await look(); if",
    ],
  ],
  "recovery checks the destination's identity": [
    ["actors/recovery/recovery.cpp", "!= row.digest)", '== "")'],
  ],
  "reconciliation spares the row's token": [
    ["actors/recovery/reconciliation.cpp", "name.token < row->token && ", ""],
  ],
  "length of a continued segment": [
    [`${disk}staged_files.cpp`, "found->size > length && !may_be_longer", "false && may_be_longer"],
  ],
  "modification time between writers": [
    [
      writer,
      "if (length_ > 0 && staged_.store_state != modification_time(status))",
      "if (false && status.size > 0)",
    ],
  ],
  "the client's digest": [
    [
      rules,
      "!row.client_digest.empty() && row.client_digest != digest)\n    fail(errc::digest_mismatch",
      "false)\n    fail(errc::digest_mismatch",
    ],
  ],
};
