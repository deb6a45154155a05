#pragma once

#include "options/option_list.h"

/// The options of the REST catalog's client.
namespace lochan::option {

inline constexpr OptionInfo kToken{"token", kSecret, kConnection, "",
                                   "The bearer token for a REST catalog. If unset, `LOCHAN_TOKEN` is used."};
inline constexpr OptionInfo kTokenProvider{
    .key = "token.provider",
    .type = kChoice,
    .scope = kConnection,
    .default_value = "bear",
    .help =
        "How requests to a REST catalog are authenticated: with `token`, or signed for Alibaba Cloud DLF.",
    .choices = "bear bearer dlf"};
inline constexpr OptionInfo kHeader{"header.*", kSecret, kConnection, "",
                                    "A header to send to a REST catalog. `*` stands for its name."};
inline constexpr OptionInfo kRestPrefix{"prefix", kText, kConnection, "",
                                        "What follows `/v1/` in a REST catalog's paths. If unset, it says."};
inline constexpr OptionInfo kDataToken{
    "data-token.enabled", kBoolean, kConnection, "",
    "Whether a table's files are reached with credentials from the REST catalog. If unset, it says."};
inline constexpr OptionInfo kRestCaFile{
    "rest.ca-file", kText, kConnection, "",
    "A PEM file of the authorities to trust for an `https://` catalog. If unset, the usual ones."};
inline constexpr OptionInfo kRestPlainHttp{
    "rest.allow-plain-http", kBoolean, kConnection, "false",
    "Let tokens and credentials travel over `http://` to a host other than this one."};
inline constexpr OptionInfo kRestTimeout{"rest.request-timeout",
                                         kDuration,
                                         kConnection,
                                         "3 min",
                                         "How long one request to a REST catalog may take.",
                                         1000};
inline constexpr OptionInfo kRestAttempts{
    "rest.max-attempts",
    kInteger,
    kConnection,
    "8",
    "How often a request to a REST catalog is tried, if it is safe to repeat.",
    1,
    100};

inline constexpr OptionInfo kDlfAccessKey{"dlf.access-key-id", kSecret, kConnection, "",
                                          "DLF's access key id."};
inline constexpr OptionInfo kDlfSecretKey{"dlf.access-key-secret", kSecret, kConnection, "",
                                          "DLF's secret key."};
inline constexpr OptionInfo kDlfSessionToken{"dlf.security-token", kSecret, kConnection, "",
                                             "The token of temporary DLF credentials."};
inline constexpr OptionInfo kDlfTokenPath{"dlf.token-path", kText, kConnection, "",
                                          "A JSON file with `AccessKeyId`, `AccessKeySecret` and perhaps "
                                          "`SecurityToken`. It is read for each request."};
inline constexpr OptionInfo kDlfRegion{"dlf.region", kText, kConnection, "",
                                       "DLF's region. If unset, it is read from the catalog's address."};
inline constexpr OptionInfo kDlfAlgorithm{
    .key = "dlf.signing-algorithm",
    .type = kChoice,
    .scope = kConnection,
    .help = "If unset, `openapi` for a host name with `dlfnext`, and else `default`.",
    .choices = "default openapi"};
inline constexpr OptionInfo kDlfOssEndpoint{
    "dlf.oss-endpoint", kText, kConnection, "",
    "Replaces the OSS endpoint that comes with a table's credentials."};

inline constexpr std::array kRestOptions = {
    &kToken,         &kTokenProvider, &kHeader,       &kRestPrefix,    &kDataToken,    &kRestCaFile,
    &kRestPlainHttp, &kRestTimeout,   &kRestAttempts, &kDlfAccessKey,  &kDlfSecretKey, &kDlfSessionToken,
    &kDlfTokenPath,  &kDlfRegion,     &kDlfAlgorithm, &kDlfOssEndpoint};

}  // namespace lochan::option
