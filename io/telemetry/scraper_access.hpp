#pragma once

#include <boost/asio/io_context.hpp>

#include "actors/node.hpp"
#include "io/access/credentials.hpp"
#include "io/access/expiring_cache.hpp"

namespace berth::telemetry {

/// Decides who may read the metrics, which are needed most when the database is down.
///
/// Every scrape's credential is checked. If the check gives no verdict in time, a key still passes
/// if it was recently found to be an administrator's, and this node has revoked no key since.
class scraper_access {
 public:
  using receiver = std::function<void(const result<>&)>;

  scraper_access(boost::asio::io_context& loop, const node& actors,
                 const credential_checker& credentials)
      : loop_(loop), actors_(actors), credentials_(credentials) {}

  /// May be called on any thread, and answers on the loop, within `monitoring_wait`.
  void admit(const caller& from, receiver then);

 private:
  void check(const caller& from, const receiver& then);
  bool is_known(const caller& from) const;
  result<> judge(const caller& from, const result<principal>& who, std::uint64_t revocations);

  boost::asio::io_context& loop_;
  const node& actors_;
  const credential_checker& credentials_;
  /// For the SHA-256 of an administrator's key, this node's count of revocations before the key's
  /// last check. It is used only on the loop.
  expiring_cache<std::uint64_t> known_{128};
};

}  // namespace berth::telemetry
