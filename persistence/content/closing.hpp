#pragma once

// Closing a file can take long on NFS or FUSE, or if it frees the space of a deleted file. So an
// event loop that lets go of a reader or a writer leaves its destruction to another thread (C14).

#include <memory>
#include <utility>

namespace berth {

/// Holds something of a store's that may be slow to close. It must be able to outlive its store.
class closable {
 public:
  virtual ~closable() = default;
  /// Whether destroying it now is sure not to block.
  virtual bool closes_at_once() const { return false; }
};

struct closer {
  void operator()(closable* object) const;
};

/// Any thread may destroy it, also after it has become a `shared_ptr`.
template <class T>
using content_ptr = std::unique_ptr<T, closer>;

/// Blocks while 256 objects or more wait to be closed, so that slow closes cannot use up the
/// process's descriptors.
void await_closer();

/// Blocks.
template <class T, class... Arguments>
content_ptr<T> make_content_ptr(Arguments&&... arguments) {
  await_closer();
  return content_ptr<T>(new T(std::forward<Arguments>(arguments)...));
}

}  // namespace berth
