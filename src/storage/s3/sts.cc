#include "storage/s3/sts.h"

#include <aws/core/utils/xml/XmlSerializer.h>

#include "base/errors.h"
#include "base/process.h"
#include "base/text.h"
#include "http/loopback.h"
#include "http/url.h"
#include "storage/s3/aws_signer.h"

namespace lochan {
namespace {

std::string UrlOfSts(const StsCall& call) {
  std::string url = call.endpoint;
  for (const char* variable : {"AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"}) {
    if (url.empty()) url = Environment(variable);
  }
  if (url.empty())
    url = Format("https://sts.{}.amazonaws.com{}", call.region, call.region.starts_with("cn-") ? ".cn" : "");
  return url.ends_with('/') ? url : url + "/";
}

// The text of the element that the names lead to. Empty if there is none.
std::string TextAt(Aws::Utils::Xml::XmlNode node, std::initializer_list<std::string> names) {
  for (const std::string& name : names) {
    if (!node.IsNull()) node = node.FirstChild(name);
  }
  return node.IsNull() ? "" : Aws::Utils::Xml::DecodeEscapedXmlText(node.GetText());
}

}  // namespace

Aws::Auth::AWSCredentials CallSts(const StsCall& call, const Context& context) {
  HttpRequest request{.method = "POST",
                      .url = UrlOfSts(call),
                      .headers = {{"content-type", "application/x-www-form-urlencoded"}},
                      .body = "Version=2011-06-15"};
  for (const auto& [name, value] : call.parameters) {
    if (!value.empty()) request.body += Format("&{}={}", name, PercentEncode(value));
  }
  if (call.caller.IsEmpty() && IsExposed(request.url))
    Fail(ErrorCode::kInvalidArgument, "its token would go to {} unencrypted", request.url);
  if (!call.caller.IsEmpty()) SignForAws(request, "sts", call.region, call.caller);
  const HttpReply reply =
      HttpClient(Environment("AWS_CA_BUNDLE"), std::chrono::seconds(10), context).Send(request);
  if (reply.outcome != HttpReply::Outcome::kAnswered) {
    const Error error(ErrorCode::kIo, Format("STS did not answer ({})", reply.body));
    throw reply.outcome == HttpReply::Outcome::kUnusable ? error : Transient(error);
  }

  const auto document = Aws::Utils::Xml::XmlDocument::CreateFromXmlString(reply.body);
  if (reply.status != 200) {
    const std::string code = TextAt(document.GetRootElement(), {"Error", "Code"});
    const bool may_pass =
        reply.status >= 500 || reply.status == 429 || code == "Throttling" || code == "IDPCommunicationError";
    const Error error(may_pass ? ErrorCode::kIo : ErrorCode::kPermissionDenied,
                      Format("STS answered {} {}", reply.status, code));
    throw may_pass ? Transient(error) : error;
  }
  const auto member = [&](const char* name) {
    return std::string(Trim(
        TextAt(document.GetRootElement(), {call.parameters.at("Action") + "Result", "Credentials", name})));
  };
  const Aws::Utils::DateTime expires(member("Expiration"), Aws::Utils::DateFormat::ISO_8601);
  if (member("SessionToken").empty() || !expires.WasParseSuccessful())
    Fail(ErrorCode::kIo, "the answer of STS has none");
  return {member("AccessKeyId"), member("SecretAccessKey"), member("SessionToken"), expires};
}

}  // namespace lochan
