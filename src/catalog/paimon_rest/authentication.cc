#include "catalog/paimon_rest/authentication.h"

#include <arrow/util/base64.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>

#include "base/encoding/hex.h"
#include "base/encoding/json.h"
#include "base/format.h"
#include "base/random.h"
#include "base/text.h"
#include "catalog/paimon_rest/protocol.h"
#include "options/rest_options.h"
#include "storage/local/local_storage.h"

namespace lochan::rest {
namespace {

using arrow::util::base64_encode;

std::string Digest(const EVP_MD* kind, std::string_view bytes) {
  std::string digest(EVP_MD_get_size(kind), '\0');
  EVP_Digest(bytes.data(), bytes.size(), reinterpret_cast<unsigned char*>(digest.data()), nullptr, kind,
             nullptr);
  return digest;
}

std::string Hmac(const EVP_MD* kind, std::string_view key, std::string_view bytes) {
  std::string digest(EVP_MD_get_size(kind), '\0');
  HMAC(kind, key.data(), static_cast<int>(key.size()), reinterpret_cast<const unsigned char*>(bytes.data()),
       bytes.size(), reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return digest;
}

struct Keys {
  std::string id;
  std::string secret;
  std::string token;
};

Keys KeysOf(const Options& options) {
  using namespace option;
  if (!options.Has(kDlfTokenPath))
    return {options.Text(kDlfAccessKey), options.Text(kDlfSecretKey), options.Text(kDlfSessionToken)};
  const std::string path = NormalizeLocation(options.Text(kDlfTokenPath));
  try {
    const json keys = ParseJson(MakeLocalStorage()->ReadAll(path).value_or(""));
    return {keys.at("AccessKeyId"), keys.at("AccessKeySecret"), Member<std::string>(keys, "SecurityToken")};
  } catch (const json::exception&) {
    Fail(ErrorCode::kPermissionDenied,
         "{} is missing, or is not JSON with AccessKeyId and AccessKeySecret. Check '{}'.", path,
         kDlfTokenPath.key);
  }
}

// cn-hangzhou-vpc.dlf.aliyuncs.com and dlfnext.cn-hangzhou.aliyuncs.com are both in cn-hangzhou.
std::string RegionOf(std::string_view host) {
  for (const std::string_view label : Split(host, '.')) {
    const std::vector<std::string_view> words =
        Split(label.starts_with("pre-") ? label.substr(4) : label, '-');
    if (words.size() < 2) continue;
    const bool numbered = words.size() > 2 && ParseNumber<int>(words[2]);
    return Format("{}-{}{}{}", words[0], words[1], numbered ? "-" : "", numbered ? words[2] : "");
  }
  Fail(ErrorCode::kInvalidArgument, "The catalog's address does not show its region. Set '{}'.",
       option::kDlfRegion.key);
}

std::string QueryText(const Query& query, const std::function<std::string(std::string_view)>& spell) {
  std::vector<std::string> terms;
  for (const auto& [name, value] : query) terms.push_back(value.empty() ? name : name + "=" + spell(value));
  return Join(terms, "&");
}

std::string Lines(const HttpHeaders& headers) {
  std::string lines;
  for (const auto& [name, value] : headers) lines += Format("{}:{}\n", name, value);
  return lines;
}

auto Now() { return std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()); }

void SignForDlf(HttpRequest& request, const std::string& path, const Query& query, const Keys& keys,
                const std::string& region) {
  constexpr std::string_view kAlgorithm = "DLF4-HMAC-SHA256";
  const std::string time = Format("{:%Y%m%dT%H%M%SZ}", Now());
  HttpHeaders covered = {
      {"x-dlf-content-sha256", "UNSIGNED-PAYLOAD"}, {"x-dlf-date", time}, {"x-dlf-version", "v1"}};
  if (!keys.token.empty()) covered["x-dlf-security-token"] = keys.token;
  if (!request.body.empty()) {
    covered["content-md5"] = base64_encode(Digest(EVP_md5(), request.body));
    covered["content-type"] = request.headers.at("content-type");
  }
  const std::string canonical = Format("{}\n{}\n{}\n{}UNSIGNED-PAYLOAD", request.method, path,
                                       QueryText(query, FormEncode), Lines(covered));
  const std::string scope = Format("{}/{}/DlfNext/aliyun_v4_request", time.substr(0, 8), region);
  std::string key = "aliyun_v4" + keys.secret;
  for (const std::string_view part : Split(scope, '/')) key = Hmac(EVP_sha256(), key, part);
  const std::string text =
      Format("{}\n{}\n{}\n{}", kAlgorithm, time, scope, EncodeHex(Digest(EVP_sha256(), canonical)));
  request.headers.insert(covered.begin(), covered.end());
  request.headers["authorization"] = Format("{} Credential={}/{},Signature={}", kAlgorithm, keys.id, scope,
                                            EncodeHex(Hmac(EVP_sha256(), key, text)));
}

void SignForOpenApi(HttpRequest& request, const std::string& path, const Query& query, const Keys& keys) {
  HttpHeaders covered = {{"x-acs-signature-method", "HMAC-SHA1"},
                         {"x-acs-signature-nonce", RandomUuid()},
                         {"x-acs-signature-version", "1.0"},
                         {"x-acs-version", "2026-01-18"}};
  if (!keys.token.empty()) covered["x-acs-security-token"] = keys.token;
  HttpHeaders& headers = request.headers;
  headers["date"] = Format("{:%a, %d %b %Y %H:%M:%S} GMT", Now());
  if (!request.body.empty()) headers["content-md5"] = base64_encode(Digest(EVP_md5(), request.body));
  std::string text = request.method + "\n";
  for (const char* name : {"accept", "content-md5", "content-type", "date"})
    text += (headers.contains(name) ? headers[name] : "") + "\n";
  text += Lines(covered) + FormDecode(path);
  if (!query.empty())
    text += "?" + QueryText(query, [](std::string_view value) { return std::string(value); });
  headers.insert(covered.begin(), covered.end());
  headers["authorization"] = Format("acs {}:{}", keys.id, base64_encode(Hmac(EVP_sha1(), keys.secret, text)));
}

}  // namespace

Authenticate AuthenticationFor(const Options& options, const std::string& host) {
  using namespace option;
  for (const OptionInfo* other : {&kCredential, &kSigV4}) {
    if (options.Has(*other))
      Fail(ErrorCode::kInvalidArgument,
           "'{}' is for an Iceberg REST catalog. Write its address as iceberg+https://HOST/PATH.",
           other->key);
  }
  if (options.Text(kTokenProvider) != "dlf") {
    for (const OptionInfo* dlf : {&kDlfAccessKey, &kDlfSecretKey, &kDlfTokenPath}) {
      if (options.Has(*dlf))
        Fail(ErrorCode::kInvalidArgument, "'{}' needs -o {}=dlf.", dlf->key, kTokenProvider.key);
    }
    return [token = BearerToken(options)](HttpRequest& request, const std::string& /*path*/,
                                          const Query& /*query*/) {
      if (!token.empty()) request.headers["authorization"] = "Bearer " + token;
    };
  }
  if (!options.Has(kDlfTokenPath) && (!options.Has(kDlfAccessKey) || !options.Has(kDlfSecretKey))) {
    Fail(ErrorCode::kInvalidArgument, "DLF needs keys. Set '{}' and '{}', or '{}'.", kDlfAccessKey.key,
         kDlfSecretKey.key, kDlfTokenPath.key);
  }
  if (options.Has(kDlfAlgorithm) ? options.Is(kDlfAlgorithm, "openapi") : Lower(host).contains("dlfnext")) {
    return [options](HttpRequest& request, const std::string& path, const Query& query) {
      SignForOpenApi(request, path, query, KeysOf(options));
    };
  }
  return [options, region = options.Has(kDlfRegion) ? options.Text(kDlfRegion) : RegionOf(Lower(host))](
             HttpRequest& request, const std::string& path, const Query& query) {
    SignForDlf(request, path, query, KeysOf(options), region);
  };
}

}  // namespace lochan::rest
