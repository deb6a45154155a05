#include "format/text/json_records.h"

#include <simdjson.h>

#include <algorithm>

#include "base/errors.h"
#include "base/text.h"
#include "format/cell_text.h"

namespace lochan {
namespace {

namespace json = simdjson::ondemand;
using Kind = JsonNode::Kind;

constexpr std::size_t kNoPosition = std::string_view::npos;

void Read(json::value value, int depth, JsonNode& node) {
  if (depth > DataType::kMaxDepth) throw simdjson::simdjson_error(simdjson::DEPTH_ERROR);
  const std::string_view token = Trim(value.raw_json_token());
  node.children.clear();
  if (token.starts_with('{')) {
    node.kind = Kind::kObject;
    for (auto member : value.get_object()) {
      const std::string_view key = member.unescaped_key();
      Read(member.value(), depth + 1, node.children.emplace_back(Kind::kNull, key));
    }
  } else if (token.starts_with('[')) {
    node.kind = Kind::kArray;
    for (auto element : value.get_array()) Read(element.value(), depth + 1, node.children.emplace_back());
  } else if (token.starts_with('"')) {
    node.kind = Kind::kString;
    node.text = value.get_string();
  } else {
    // Python writes NaN and Infinity bare, and they are taken as numbers.
    node.kind = Kind::kNumber;
    if (token == "null") node.kind = Kind::kNull;
    if (token == "true" || token == "false") node.kind = Kind::kBoolean;
    node.text = token;
    if (node.kind == Kind::kNumber && !ParseNumber<double>(token))
      throw simdjson::simdjson_error(simdjson::TAPE_ERROR);
  }
}

// The length of the value that `text` starts with, or kNoPosition if it does not end there.
std::size_t ValueLength(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (in_string) {
      if (c == '\\') ++i;
      in_string = c != '"';
    } else if (c == '"') {
      in_string = true;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if (depth == 0 && i > 0 && (c == ',' || c == ']' || c == '\n')) {
      return i;
    } else if ((c == '}' || c == ']') && --depth <= 0) {
      return i + 1;
    }
  }
  return kNoPosition;
}

}  // namespace

const JsonNode* JsonNode::Find(std::string_view name) const {
  auto found = std::ranges::find(children, name, &JsonNode::key);
  if (found == children.end())
    found = std::ranges::find_if(children,
                                 [&](const JsonNode& child) { return EqualsIgnoreCase(child.key, name); });
  return found != children.end() ? &*found : nullptr;
}

std::string JsonNode::ToJson() const {
  std::string out;
  if (kind == Kind::kString) AppendJsonString(text, out);
  if (!is_nested()) return kind == Kind::kString ? out : std::string(text);
  for (const JsonNode& child : children) {
    if (!out.empty()) out += ',';
    if (kind == Kind::kObject) AppendJsonString(child.key, out);
    out += (kind == Kind::kObject ? ":" : "") + child.ToJson();
  }
  return kind == Kind::kObject ? "{" + out + "}" : "[" + out + "]";
}

struct JsonRecords::Parser {
  json::parser parser;
  std::string padded;
};

JsonRecords::JsonRecords(TextInput input, std::string line_delimiter)
    : input_(std::move(input)),
      line_delimiter_(std::move(line_delimiter)),
      parser_(std::make_unique<Parser>()),
      framing_(input_.piece().is_whole_file() ? Framing::kUnknown : Framing::kLines),
      next_line_(input_.piece().line) {}
JsonRecords::JsonRecords(JsonRecords&&) noexcept = default;
JsonRecords::~JsonRecords() = default;

// Decides how records are separated. One record per line is the default, and lets reading resume after a bad
// record. The file is taken as pretty-printed if its first line is an unfinished value and the next line
// starts with white space or a quote.
void JsonRecords::DetectFraming() {
  input_.More();
  const std::string_view text = Trim(input_.text());
  const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
  const std::size_t next = text.find_first_not_of("\r\n", end);
  const bool spread = ValueLength(text.substr(0, end)) == kNoPosition && next != kNoPosition &&
                      (IsSpace(text[next]) || text[next] == '"');
  const bool old_mac = text.contains('\r') && !text.contains('\n');
  framing_ = Framing::kLines;
  if (!line_delimiter_.empty()) return;
  if (text.starts_with('[')) {
    framing_ = Framing::kArray;
  } else if (spread || old_mac) {
    framing_ = Framing::kValues;
  }
}

bool JsonRecords::is_by_lines() {
  if (framing_ == Framing::kUnknown) DetectFraming();
  return framing_ == Framing::kLines;
}

std::optional<std::string_view> JsonRecords::TakeLine() {
  while (!input_.is_past_piece()) {
    line_ = next_line_++;
    const std::optional<std::string_view> line = input_.TakeLine(line_delimiter_, line_);
    if (!line || !Trim(*line).empty()) return line;
  }
  return std::nullopt;
}

std::optional<std::string_view> JsonRecords::TakeValue() {
  // Skip white space, and the brackets and commas of the enclosing array.
  for (;; input_.Consume(1)) {
    if (input_.text().empty() && !input_.More()) {
      if (array_open_)
        Fail(ErrorCode::kCorrupt, "it ends at line {}, before its array is closed", next_line_);
      return std::nullopt;
    }
    const char c = input_.text()[0];
    if (c == '\n') ++next_line_;
    if (framing_ == Framing::kArray && c == (array_open_ ? ']' : '[')) {
      array_open_ = !array_open_;
    } else if (!IsSpace(c) && !(array_open_ && c == ',')) {
      break;
    }
  }
  line_ = next_line_;
  std::size_t length = ValueLength(input_.text());
  while (length == kNoPosition) {
    if (input_.text().size() > TextInput::kMaxRecord) FailRecordTooLong(line_);
    if (!input_.More()) Fail(ErrorCode::kCorrupt, "the value at line {} is never closed", line_);
    length = ValueLength(input_.text());
  }
  const std::string_view value = input_.text().substr(0, length);
  input_.Consume(length);
  next_line_ += std::ranges::count(value, '\n');
  return value;
}

bool JsonRecords::Next() {
  const std::optional<std::string_view> found = is_by_lines() ? TakeLine() : TakeValue();
  if (!found) return false;
  const std::string_view text = Trim(*found);
  size_ = text.size();
  problem_.clear();
  record_.children.clear();
  if (!text.starts_with('{')) {
    problem_ = Format("{} is not a JSON object", Excerpt(text));
    return true;
  }

  parser_->padded.assign(text).append(simdjson::SIMDJSON_PADDING, ' ');
  try {
    json::document document =
        parser_->parser.iterate(parser_->padded.data(), text.size(), parser_->padded.size());
    Read(document.get_value(), 0, record_);
    if (!document.at_end()) throw simdjson::simdjson_error(simdjson::TRAILING_CONTENT);
  } catch (const simdjson::simdjson_error& error) {
    problem_ = error.error() == simdjson::DEPTH_ERROR
                   ? Format("it nests more than {} deep", DataType::kMaxDepth)
                   : Format("{} is not valid JSON", Excerpt(text));
  }
  return true;
}

}  // namespace lochan
