#include "persistence/content/s3/bucket.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <ranges>

#include "base/digest.hpp"
#include "base/encoding.hpp"

namespace berth::s3 {
namespace {

constexpr const char* approval_mark = "x-amz-meta-berth-approved";

[[noreturn]] void fail_malformed(const std::string& key, const char* what) {
  fail_storage("the reply about '" + key + "' has no " + what);
}

std::uint64_t number_in(const std::string& text, const std::string& key) {
  std::uint64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{})
    fail_malformed(key, "number where one belongs");
  return number;
}

std::string required(std::string text, const std::string& key, const char* what) {
  if (text.empty()) fail_malformed(key, what);
  return text;
}

std::string byte_range(std::uint64_t offset, std::uint64_t end) {
  return "bytes=" + std::to_string(offset) + "-" + std::to_string(end - 1);
}

bool is_truncated(const xml_element& page) {
  return page["IsTruncated"].text == "true";
}

/// Sets the query for the next page. Throws if that changes nothing, which would loop for ever.
void turn_page(request& page, const fields& markers, const std::string& prefix) {
  const fields before = page.query;
  for (const auto& [name, value] : markers) page.query[name] = value;
  if (page.query == before) fail_malformed(prefix, "next page");
}

}  // namespace

std::string bucket::put(const std::string& key, payload body, std::string body_digest) {
  return client_
      .send({.method = "PUT", .key = key, .body = body, .body_digest = std::move(body_digest)})
      .stream->header("etag");
}

void bucket::put_if_absent(const std::string& key, payload body) {
  client_.send({.method = "PUT",
                .key = key,
                .headers = {{"if-none-match", "*"}},
                .body = body,
                .tolerated = {"PreconditionFailed"}});
}

std::optional<std::uint64_t> bucket::size_of(const std::string& key) {
  const reply head = client_.send({.method = "HEAD", .key = key, .tolerated = {"404"}});
  if (head.stream) return number_in(head.stream->header("content-length"), key);
  // Only the body of an error tells a missing key from a missing bucket, or from a proxy's 404.
  const reply again = client_.send({.key = key, .tolerated = {"NoSuchKey"}});
  if (!again.stream) return std::nullopt;
  return number_in(again.stream->header("content-length"), key);
}

std::optional<std::string> bucket::get(const std::string& key) {
  const reply found = client_.send({.key = key, .tolerated = {"NoSuchKey"}});
  if (!found.stream) return std::nullopt;
  return found.stream->read_rest();
}

std::unique_ptr<exchange> bucket::stream(const std::string& key, std::uint64_t offset,
                                         std::uint64_t end) {
  reply found = client_.send({.key = key,
                              .headers = {{"range", byte_range(offset, end)}},
                              .tolerated = {"NoSuchKey", "InvalidRange"}});
  if (found.stream && offset > 0) required(found.stream->header("content-range"), key, "range");
  return std::move(found.stream);
}

void bucket::remove(const std::string& key) {
  client_.send({.method = "DELETE", .key = key, .tolerated = {"NoSuchKey"}});
}

void bucket::remove_all(std::span<const std::string> keys) {
  constexpr std::size_t max_keys = 1000;
  for (; keys.size() > max_keys; keys = keys.subspan(max_keys)) remove_all(keys.first(max_keys));
  if (keys.empty()) return;
  if (keys.size() == 1) return remove(keys.front());
  std::string list =
      "<Delete xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\"><Quiet>true</Quiet>";
  for (const std::string& key : keys)
    list += "<Object><Key>" + escape_xml(client_.prefix() + key) + "</Key></Object>";
  list += "</Delete>";
  running_checksum md5(checksum_algorithm::md5);
  md5.update(list);
  const std::array<std::string_view, 1> body{list};
  const reply outcome = client_.send({.method = "POST",
                                      .query = {{"delete", ""}},
                                      .headers = {{"content-md5", to_base64(md5.finish().value)},
                                                  {"content-type", "application/xml"}},
                                      .body = body,
                                      .expected_root = "DeleteResult"});
  for (const xml_element& each : outcome.document.children)
    if (each.name == "Error" && each["Code"].text != "NoSuchKey")
      fail_storage(printable("removing '" + each["Key"].text + "': " + each["Code"].text));
}

void bucket::remove_unless_marked(const std::string& key) {
  constexpr std::chrono::seconds max_look_age{2};
  const auto looked_at = std::chrono::steady_clock::now();
  // Unlike a HEAD, this tells a missing key from a proxy's 404.
  const reply found = client_.send(
      {.key = key, .headers = {{"range", byte_range(0, 1)}}, .tolerated = {"NoSuchKey"}});
  if (!found.stream || !found.stream->header(approval_mark).empty()) return;
  // While this process was paused, another may have published.
  if (std::chrono::steady_clock::now() - looked_at > max_look_age)
    fail_storage("the reply about '" + key + "' came too late");
  // The condition spares an object that has taken the name meanwhile, on servers that honour it.
  const reply removed =
      client_.send({.method = "DELETE",
                    .key = key,
                    .headers = {{"if-match", required(found.stream->header("etag"), key, "ETag")}},
                    .tolerated = {"NoSuchKey", "PreconditionFailed", "NotImplemented"},
                    .once = true});
  if (removed.error == "NotImplemented") remove(key);
}

bool bucket::list(const std::string& prefix,
                  const std::function<bool(const std::vector<std::string>&)>& visit) {
  request page = first_page(prefix);
  for (;;) {
    const xml_element listing = client_.send(page).document;
    if (!visit(objects_in(listing, prefix) | std::views::keys | std::ranges::to<std::vector>()))
      return false;
    if (!is_truncated(listing)) return true;
    const std::string token = required(listing["NextContinuationToken"].text, prefix, "next page");
    turn_page(page, {{"continuation-token", token}}, prefix);
  }
}

std::map<std::string, std::string> bucket::list_etags(const std::string& prefix) {
  return objects_in(client_.send(first_page(prefix)).document, prefix);
}

request bucket::first_page(const std::string& prefix) const {
  return {.query = {{"list-type", "2"}, {"prefix", client_.prefix() + prefix}},
          .expected_root = "ListBucketResult"};
}

std::map<std::string, std::string> bucket::objects_in(const xml_element& listing,
                                                      const std::string& prefix) const {
  std::map<std::string, std::string> etags;
  for (const xml_element& each : listing.children)
    if (each.name == "Contents" && each["Key"].text.starts_with(client_.prefix() + prefix))
      etags[each["Key"].text.substr(client_.prefix().size())] = each["ETag"].text;
  return etags;
}

multipart bucket::create_multipart(const std::string& key, bool marked) {
  fields headers{{"content-type", "application/octet-stream"}};
  if (marked) headers[approval_mark] = "true";
  const reply made = client_.send({.method = "POST",
                                   .key = key,
                                   .query = {{"uploads", ""}},
                                   .headers = std::move(headers),
                                   .expected_root = "InitiateMultipartUploadResult"});
  return {.key = key, .id = required(made.document["UploadId"].text, key, "upload id")};
}

std::string bucket::upload_part(const multipart& upload, int number, payload body,
                                std::string body_digest) {
  const reply stored =
      client_.send({.method = "PUT",
                    .key = upload.key,
                    .query = {{"partNumber", std::to_string(number)}, {"uploadId", upload.id}},
                    .body = body,
                    .body_digest = std::move(body_digest),
                    .tolerated = {"NoSuchUpload"}});
  if (!stored.stream) fail_missing(upload.key);
  return required(stored.stream->header("etag"), upload.key, "ETag");
}

void bucket::copy_part(const multipart& upload, int number, const std::string& from_key,
                       std::uint64_t offset, std::uint64_t size) {
  request copy{.method = "PUT",
               .key = upload.key,
               .query = {{"partNumber", std::to_string(number)}, {"uploadId", upload.id}},
               .headers = {{"x-amz-copy-source", encode_path("/" + client_.bucket_name() + "/" +
                                                             client_.prefix() + from_key)}},
               .expected_root = "CopyPartResult",
               .tolerated = {"NoSuchUpload", "NoSuchKey"},
               .lengthy = true};
  if (size > 0) copy.headers["x-amz-copy-source-range"] = byte_range(offset, offset + size);
  if (!client_.send(copy).error.empty()) fail_missing(from_key);
}

std::optional<part_list> bucket::list_parts(const multipart& upload, int first, int last) {
  part_list parts;
  bool is_first = true;
  for (int marker = first - 1; marker < last;) {
    const reply page =
        client_.send({.key = upload.key,
                      .query = {{"max-parts", std::to_string(std::min(1000, last - marker))},
                                {"part-number-marker", std::to_string(marker)},
                                {"uploadId", upload.id}},
                      .expected_root = "ListPartsResult",
                      .tolerated = {"NoSuchUpload"}});
    if (!page.error.empty()) return std::nullopt;
    const int before = marker;
    for (const xml_element& each : page.document.children) {
      if (each.name != "Part") continue;
      marker = static_cast<int>(number_in(each["PartNumber"].text, upload.key));
      parts[marker] = {.etag = each["ETag"].text, .size = number_in(each["Size"].text, upload.key)};
    }
    if (!is_truncated(page.document)) break;
    // MinIO lists from the start if no part has the marker's number, which the first page allows.
    if (marker <= before && !is_first) fail_malformed(upload.key, "next page");
    is_first = false;
  }
  return parts;
}

completion bucket::complete(const multipart& upload, const part_list& parts) {
  std::string list = "<CompleteMultipartUpload xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">";
  for (const auto& [number, each] : parts)
    list += "<Part><PartNumber>" + std::to_string(number) + "</PartNumber><ETag>" +
            escape_xml(each.etag) + "</ETag></Part>";
  list += "</CompleteMultipartUpload>";
  // MinIO drops a Complete whose client has gone, and the parts with it. It does not watch for that
  // while the body has bytes that its parser has not read.
  list.append(std::size_t{16} << 10, ' ');
  const std::array<std::string_view, 1> body{list};
  const reply outcome =
      client_.send({.method = "POST",
                    .key = upload.key,
                    .query = {{"uploadId", upload.id}},
                    .headers = {{"content-type", "application/xml"}, {"if-none-match", "*"}},
                    .body = body,
                    .expected_root = "CompleteMultipartUploadResult",
                    .tolerated = {"NoSuchUpload", "InvalidPart", "PreconditionFailed"},
                    .once = true});
  if (outcome.error.empty()) return completion::completed;
  return outcome.error == "PreconditionFailed" ? completion::name_taken : completion::parts_gone;
}

void bucket::abort(const multipart& upload) {
  client_.send({.method = "DELETE",
                .key = upload.key,
                .query = {{"uploadId", upload.id}},
                .tolerated = {"NoSuchUpload"}});
}

bool bucket::list_multiparts(const std::string& prefix,
                             const std::function<bool(const std::vector<multipart>&)>& visit) {
  request page{.query = {{"uploads", ""}}, .expected_root = "ListMultipartUploadsResult"};
  // MinIO treats a prefix as a whole key, so a listing of the whole store must send no prefix.
  if (!prefix.empty()) page.query["prefix"] = client_.prefix() + prefix;
  for (;;) {
    const xml_element listing = client_.send(page).document;
    std::vector<multipart> uploads;
    for (const xml_element& each : listing.children)
      if (each.name == "Upload" && each["Key"].text.starts_with(client_.prefix() + prefix))
        uploads.push_back(
            {each["Key"].text.substr(client_.prefix().size()), each["UploadId"].text});
    if (!visit(uploads)) return false;
    if (!is_truncated(listing)) return true;
    const std::string id = required(listing["NextUploadIdMarker"].text, prefix, "next page");
    turn_page(page, {{"key-marker", listing["NextKeyMarker"].text}, {"upload-id-marker", id}},
              prefix);
  }
}

}  // namespace berth::s3
