#pragma once

#include <memory>
#include <string>

#include "persistence/content/content_store.hpp"
#include "persistence/content/filesystem/layout.hpp"
#include "persistence/content/filesystem/write_back.hpp"

namespace berth::on_disk {

/// Appends to the last segment of an upload. A batch takes it through `begin_flush`, `await_data`
/// and `end_flush`; if that is cut short, the writer refuses all further work.
class segment_writer final : public content_writer {
 public:
  segment_writer(shared_directory& staging, const upload& row);

  void write(std::span<const bytes> chunks) override;
  void undo() override;

  flushed begin_flush(after_flush next);
  /// Gives the file if it must be synced before `end_flush`. That sync is then short.
  open_file* await_data();
  /// The staging directory must be synced before `end_flush`.
  bool needs_name_synced() const { return !name_is_durable_; }
  void expect_name_intact() const;
  void end_flush();

 private:
  enum class phase : std::uint8_t { ready, write_failed, in_doubt, closed };

  void create_segment(const upload& row);
  /// C4, and the rule of the modification time.
  void compare(const std::optional<file_status>& found);
  void open();
  void expect_phase(phase expected) const;

  shared_directory& staging_;
  /// As of the last flush, but with the writer's segment at the end from the start.
  staging staged_;
  std::string name_;
  std::uint64_t length_ = 0;
  std::unique_ptr<open_file> file_;
  write_back write_back_;
  phase phase_ = phase::ready;
  after_flush next_ = after_flush::checkpoint;
  bool needs_sync_ = false;
  bool name_is_durable_ = true;
  std::uint64_t failed_syncs_before_creation_ = 0;
};

}  // namespace berth::on_disk
