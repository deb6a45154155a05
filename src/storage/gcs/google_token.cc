#include "storage/gcs/google_token.h"

#include <arrow/util/base64.h>
#include <openssl/evp.h>
#include <openssl/pem.h>
#include <unistd.h>

#include "base/encoding/json.h"
#include "base/process.h"
#include "base/text.h"
#include "http/http_client.h"
#include "http/loopback.h"

namespace lochan {
namespace {

using nlohmann::json;

constexpr const char* kStorageScope = "https://www.googleapis.com/auth/devstorage.read_write";

std::string Base64ForUrls(std::string_view bytes) {
  std::string text = arrow::util::base64_encode(bytes);
  std::erase(text, '=');
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  return text;
}

// Empty if `pem` holds no usable key.
std::string SignWithRsa(const std::string& pem, std::string_view text) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> source(
      BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  const auto no_password = [](char*, int, int, void*) { return 0; };
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      PEM_read_bio_PrivateKey(source.get(), nullptr, no_password, nullptr), EVP_PKEY_free);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> signer(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  if (!key || EVP_DigestSignInit(signer.get(), nullptr, EVP_sha256(), nullptr, key.get()) != 1) return "";
  std::size_t size = EVP_PKEY_get_size(key.get());
  std::string signature(size, '\0');
  const int result = EVP_DigestSign(signer.get(), reinterpret_cast<unsigned char*>(signature.data()), &size,
                                    reinterpret_cast<const unsigned char*>(text.data()), text.size());
  return result == 1 ? signature.substr(0, size) : "";
}

// A service account proves itself with a JWT that it has signed.
std::string GrantOfServiceAccount(const json& account, const std::string& url, const std::string& file) {
  const std::int64_t now = NowMillis() / 1000;
  const json header = {{"alg", "RS256"}, {"typ", "JWT"}, {"kid", account.value("private_key_id", "")}};
  const json claims = {{"iss", account.at("client_email")},
                       {"scope", kStorageScope},
                       {"aud", url},
                       {"iat", now},
                       {"exp", now + 3600}};
  const std::string unsigned_part = Base64ForUrls(header.dump()) + "." + Base64ForUrls(claims.dump());
  const std::string signature = SignWithRsa(account.at("private_key"), unsigned_part);
  if (signature.empty())
    Fail(ErrorCode::kInvalidArgument, "The private key in {} cannot be read. Download the key file again.",
         file);
  return Format("grant_type={}&assertion={}.{}", FormEncode("urn:ietf:params:oauth:grant-type:jwt-bearer"),
                unsigned_part, Base64ForUrls(signature));
}

HttpRequest RequestFromFile(const std::string& file) {
  const json account = json::parse(ReadLocalFile(file, "Google's credentials"), nullptr, false);
  HttpRequest request{.method = "POST", .headers = {{"content-type", "application/x-www-form-urlencoded"}}};
  try {
    const std::string type = account.at("type");
    request.url = account.value("token_uri", "https://oauth2.googleapis.com/token");
    if (IsExposed(request.url))
      Fail(ErrorCode::kInvalidArgument, "The token_uri in {} is not encrypted. Use https://.", file);
    if (type == "service_account") {
      request.body = GrantOfServiceAccount(account, request.url, file);
    } else if (type == "authorized_user") {
      request.body = "grant_type=refresh_token";
      for (const char* key : {"client_id", "client_secret", "refresh_token"})
        request.body += Format("&{}={}", key, FormEncode(account.at(key).get<std::string>()));
    } else {
      Fail(ErrorCode::kUnsupported,
           "lochan cannot use Google credentials of the type {}, as in {}. Use a service account, a user's "
           "login or an HMAC key.",
           Excerpt(type), file);
    }
  } catch (const json::exception&) {
    Fail(ErrorCode::kInvalidArgument, "{} is not a file of Google credentials. Download the key file again.",
         file);
  }
  return request;
}

HttpRequest RequestToMachine() {
  const std::string host = Environment("GCE_METADATA_HOST");
  return {.method = "GET",
          .url = Format("http://{}/computeMetadata/v1/instance/service-accounts/default/token",
                        host.empty() ? "metadata.google.internal" : host),
          .headers = {{"metadata-flavor", "Google"}},
          .is_direct = true};
}

std::string DefaultCredentialsFile() {
  if (std::string named = Environment("GOOGLE_APPLICATION_CREDENTIALS"); !named.empty()) return named;
  std::string directory = Environment("CLOUDSDK_CONFIG");
  if (directory.empty()) directory = Environment("HOME") + "/.config/gcloud";
  const std::string login = directory + "/application_default_credentials.json";
  return access(login.c_str(), F_OK) == 0 ? login : "";
}

// The error quotes only the reply's code.
GoogleToken::Issued TokenIn(const HttpReply& reply, const std::string& source) {
  const bool is_answered = reply.outcome == HttpReply::Outcome::kAnswered;
  const json body = json::parse(reply.body, nullptr, false);
  const auto text = [&](const char* key) {
    return body.is_object() && body.contains(key) && body[key].is_string() ? body[key].get<std::string>()
                                                                           : "";
  };
  if (reply.status == 200 && !text("access_token").empty() && body.contains("expires_in") &&
      body["expires_in"].is_number())
    return {text("access_token"), NowMillis() + 1000 * body["expires_in"].get<std::int32_t>()};
  const bool may_pass = is_answered ? reply.status >= 500 || reply.status == 429
                                    : reply.outcome != HttpReply::Outcome::kUnusable;
  const Error error(
      may_pass ? ErrorCode::kIo : ErrorCode::kPermissionDenied,
      Format(
          "Cannot get a Google token with {}: {}. Check those credentials, and the network.", source,
          is_answered ? Format("the answer was {} {}", reply.status, Excerpt(text("error"))) : reply.body));
  throw may_pass ? Transient(error) : error;
}

}  // namespace

std::shared_ptr<GoogleToken> FindGoogleToken(std::string file, bool asks_machine, const Context& context) {
  if (file.empty()) file = DefaultCredentialsFile();
  auto fetch = [file, asks_machine, context, has_found = false] mutable -> GoogleToken::Issued {
    if (file.empty() && !asks_machine) return {};
    const HttpReply reply = HttpClient("", std::chrono::seconds(10), context)
                                .Send(file.empty() ? RequestToMachine() : RequestFromFile(file));
    // Outside Google's cloud there is no such host, and a public bucket can be read without a token.
    if (file.empty() && !has_found && reply.outcome == HttpReply::Outcome::kNotSent) return {};
    has_found = true;
    return TokenIn(reply, file.empty() ? "the machine's service account" : file);
  };
  return std::make_shared<GoogleToken>(std::move(fetch), context);
}

}  // namespace lochan
