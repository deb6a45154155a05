#include "http/http_client.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>

#include "base/clock.h"
#include "base/errors.h"
#include "base/text.h"

namespace lochan {
namespace {

// The state of one request, which libcurl passes to the callbacks below.
struct Transfer {
  std::string_view unsent;
  const Context& context;
  Stopwatch stopwatch;
  HttpReply reply;
};

Transfer& Of(void* transfer) { return *static_cast<Transfer*>(transfer); }

std::size_t GiveBody(char* out, std::size_t /*one*/, std::size_t room, void* transfer) {
  const std::size_t count = Of(transfer).unsent.copy(out, room);
  Of(transfer).unsent.remove_prefix(count);
  return count;
}

// If a reused connection turns out to be closed, libcurl rewinds the body and silently sends the request
// again. Refusing to rewind prevents that.
int RefuseToRewind(void* /*transfer*/, curl_off_t /*offset*/, int /*origin*/) { return CURL_SEEKFUNC_FAIL; }

std::size_t TakeBody(char* bytes, std::size_t /*one*/, std::size_t count, void* transfer) {
  std::string& body = Of(transfer).reply.body;
  if (body.size() + count > HttpClient::kMaxReplyBytes) return 0;
  body.append(bytes, count);
  return count;
}

std::size_t TakeHeader(char* bytes, std::size_t /*one*/, std::size_t count, void* transfer) {
  const std::string_view line(bytes, count);
  if (const std::size_t colon = line.find(':'); colon != std::string_view::npos)
    Of(transfer).reply.headers[Lower(line.substr(0, colon))] = Trim(line.substr(colon + 1));
  return count;
}

// Clean-up after a cancellation needs requests too, so only a slow one is given up.
int StopIfCancelled(void* transfer, curl_off_t /*to_get*/, curl_off_t /*got*/, curl_off_t /*to_send*/,
                    curl_off_t /*sent*/) {
  return Of(transfer).context.cancelled() && Of(transfer).stopwatch.seconds() > 2 ? 1 : 0;
}

HttpReply::Outcome OutcomeOf(CURLcode code, bool sent) {
  constexpr std::array kPermanentFailures = {CURLE_PEER_FAILED_VERIFICATION, CURLE_SSL_CACERT_BADFILE,
                                             CURLE_SSL_CONNECT_ERROR, CURLE_URL_MALFORMAT,
                                             CURLE_UNSUPPORTED_PROTOCOL};
  if (sent) return HttpReply::Outcome::kLost;
  if (std::ranges::contains(kPermanentFailures, code)) return HttpReply::Outcome::kUnusable;
  return HttpReply::Outcome::kNotSent;
}

// `detail` is libcurl's own message.
std::string CauseOf(CURLcode code, std::string_view detail) {
  if (code == CURLE_WRITE_ERROR) return "its reply is larger than " + FormatBytes(HttpClient::kMaxReplyBytes);
  if (detail.empty() || code == CURLE_SEND_FAIL_REWIND || code == CURLE_ABORTED_BY_CALLBACK)
    return "the connection was closed";
  return std::string(detail);
}

}  // namespace

HttpClient::Handle HttpClient::TakeHandle() {
  const std::scoped_lock lock(mutex_);
  if (!idle_.empty()) {
    Handle handle = std::move(idle_.back());
    idle_.pop_back();
    return handle;
  }
  Handle handle(curl_easy_init(), curl_easy_cleanup);
  if (!handle) Fail(ErrorCode::kIo, "Cannot start libcurl. Check that there is memory to spare.");
  return handle;
}

HttpReply HttpClient::Send(const HttpRequest& request) {
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(curl_slist_append(nullptr, "Expect:"),
                                                             curl_slist_free_all);
  for (const auto& [name, value] : request.headers) {
    const std::string line =
        value.empty() ? name + ";" : Format("{}: {}", name, value);  // As libcurl spells them.
    if (name.contains(':') || std::ranges::any_of(line, [](unsigned char c) { return c < ' '; })) {
      Fail(ErrorCode::kInvalidArgument, "The header {} has a line break or a bad name. Correct or remove it.",
           Excerpt(name));
    }
    curl_slist_append(headers.get(), line.c_str());
  }
  Transfer transfer{request.body, context_};
  std::array<char, CURL_ERROR_SIZE> cause{};
  Handle handle = TakeHandle();
  const auto set = [&](CURLoption option, auto value) { curl_easy_setopt(handle.get(), option, value); };
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_PATH_AS_IS, 1L);
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_USERAGENT, "lochan");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_ERRORBUFFER, cause.data());
  if (request.is_bulk) {
    set(CURLOPT_LOW_SPEED_LIMIT, 1024L);
    set(CURLOPT_LOW_SPEED_TIME, timeout_.count() / 1000);
  } else {
    set(CURLOPT_TIMEOUT_MS, timeout_.count());
  }
  if (request.is_direct) set(CURLOPT_PROXY, "");
  set(CURLOPT_CONNECTTIMEOUT_MS, std::min<std::int64_t>(timeout_.count(), request.is_direct ? 1000 : 10'000));
  // Drop an idle connection sooner than servers do, so that none closes during a request.
  set(CURLOPT_MAXAGE_CONN, 2L);
  for (const CURLoption authorities : {CURLOPT_CAINFO, CURLOPT_PROXY_CAINFO}) {
    if (!ca_file_.empty()) set(authorities, ca_file_.c_str());
  }
  if (request.method == "POST") {
    set(CURLOPT_POST, 1L);
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
  } else if (request.method == "PUT") {
    set(CURLOPT_UPLOAD, 1L);
    set(CURLOPT_INFILESIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
  } else {
    set(CURLOPT_NOBODY, request.method == "HEAD" ? 1L : 0L);
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    // RefuseToRewind cannot stop libcurl from repeating a request that has no body. A new connection does.
    set(CURLOPT_FRESH_CONNECT, request.method == "GET" || request.is_repeatable ? 0L : 1L);
  }
  set(CURLOPT_READFUNCTION, GiveBody);
  set(CURLOPT_SEEKFUNCTION, RefuseToRewind);
  set(CURLOPT_WRITEFUNCTION, TakeBody);
  set(CURLOPT_HEADERFUNCTION, TakeHeader);
  set(CURLOPT_XFERINFOFUNCTION, StopIfCancelled);
  set(CURLOPT_NOPROGRESS, 0L);
  for (const CURLoption data :
       {CURLOPT_READDATA, CURLOPT_WRITEDATA, CURLOPT_HEADERDATA, CURLOPT_XFERINFODATA})
    set(data, &transfer);

  if (const CURLcode code = curl_easy_perform(handle.get()); code != CURLE_OK) {
    long bytes_sent = 0;
    curl_easy_getinfo(handle.get(), CURLINFO_REQUEST_SIZE, &bytes_sent);
    const bool sent = bytes_sent > 0 || transfer.unsent.size() < request.body.size();
    return {.outcome = OutcomeOf(code, sent), .body = CauseOf(code, cause.data())};
  }
  long status = 0;
  curl_easy_getinfo(handle.get(), CURLINFO_RESPONSE_CODE, &status);
  transfer.reply.status = static_cast<int>(status);
  curl_easy_reset(handle.get());
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(handle));
  return std::move(transfer.reply);
}

}  // namespace lochan
