#include "io/access/credentials.hpp"

#include "base/digest.hpp"
#include "base/time.hpp"
#include "io/access/api_key.hpp"
#include "io/access/scopes.hpp"

namespace berth {
namespace {

constexpr std::size_t longest_credential = std::size_t{24} << 10;

/// Parses the scopes of anonymous callers, and allows only upload, read and remove. An upload's URL
/// is such a client's only secret, so it may not list or share uploads.
std::uint8_t parse_anonymous_scopes(const std::vector<std::string>& names) {
  const std::uint8_t scopes = parse_scopes(names);
  if ((scopes & ~parse_scopes({"upload", "read", "remove"})) != 0)
    fail(errc::invalid_request, "anonymous-scopes may have only upload, read and remove.");
  return scopes;
}

}  // namespace

credential_checker::credential_checker(const accounts& store, access_options options)
    : store_(store),
      allow_anonymous_(options.allow_anonymous),
      anonymous_scopes_(parse_anonymous_scopes(options.anonymous_scopes)),
      ignores_foreign_(allow_anonymous_ && options.hooks_judge_credentials &&
                       !options.jwt.enabled()),
      now_(options.now ? std::move(options.now) : system_time),
      signer_(store.signing_secret("grants-and-links")) {
  if (options.jwt.enabled()) jwts_.emplace(std::move(options.jwt));
}

std::optional<principal> credential_checker::recognize(const std::string& credential) {
  if (credential.empty() || (ignores_foreign_ && !credential.starts_with(key_prefix)))
    return anonymous();
  if (credential.size() > longest_credential)
    fail(errc::unauthenticated, "The credential is longer than 24 KiB.");
  if (!signer::is_signed(credential)) return find_cached(sha256(credential));
  auto claims = signer_.open(credential, now_());
  if (!claims.key_id.empty() && !find_cached(claims.key_id)) return std::nullopt;
  return std::move(claims.who);
}

principal credential_checker::look_up(const std::string& credential) {
  if (auto known = recognize(credential)) return std::move(*known);
  if (signer::is_signed(credential)) return look_up_signed(credential);
  if (credential.starts_with(key_prefix)) return look_up_key(credential);
  return look_up_jwt(credential);
}

void credential_checker::forget_keys() {
  const std::scoped_lock lock(mutex_);
  cache_.clear();
  ++revocations_;
}

principal credential_checker::anonymous() const {
  if (!allow_anonymous_)
    fail(errc::unauthenticated, "This server needs a credential: send Authorization: Bearer KEY.");
  return {.tenant = std::string(anonymous_tenant),
          .scopes = anonymous_scopes_,
          .name = std::string(anonymous_tenant)};
}

principal credential_checker::look_up_key(const std::string& credential) {
  return query_and_cache(sha256(credential), [&] {
    const auto key = store_.find_key(credential);
    if (!key) fail(errc::unauthenticated, "The API key is not known.");
    if (key->revoked_at) fail(errc::unauthenticated, "The API key has been revoked.");
    return holder_of(*key);
  });
}

principal credential_checker::look_up_signed(const std::string& credential) {
  auto claims = signer_.open(credential, now_());
  query_and_cache(claims.key_id, [&] {
    const auto key = store_.key(claims.key_id);
    if (!key || key->revoked_at)
      fail(errc::unauthenticated, "The key that made this grant or link has been revoked.");
    return holder_of(*key);
  });
  return std::move(claims.who);
}

principal credential_checker::look_up_jwt(const std::string& credential) {
  if (!jwts_)
    fail(errc::unauthenticated,
         "The credential is not an API key, a grant or a link, and this server accepts no JWTs.");
  const timestamp now = now_();
  auto verified = jwts_->verify(credential, now);
  const std::scoped_lock lock(mutex_);
  cache_.put(sha256(credential), verified.who, now, verified.good_until);
  return std::move(verified.who);
}

std::optional<principal> credential_checker::find_cached(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  return cache_.find(name, now_());
}

// Runs `query`, and caches its result for `key_cache_time` from when the query began. If a key is
// revoked during the query, the result is not cached.
principal credential_checker::query_and_cache(const std::string& name,
                                              const std::function<principal()>& query) {
  const timestamp asked_at = now_();
  std::unique_lock lock(mutex_);
  const std::uint64_t revocations = revocations_;
  lock.unlock();
  principal who = query();
  lock.lock();
  if (revocations == revocations_) cache_.put(name, who, asked_at, asked_at + key_cache_time);
  return who;
}

}  // namespace berth
