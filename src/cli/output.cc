#include "cli/output.h"

#include <arrow/api.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cwchar>

#include "base/format.h"
#include "base/text.h"
#include "format/cell_text.h"
#include "storage/local/local_file.h"

namespace lochan {
namespace {

using Line = std::vector<std::string>;

class Printer {
 public:
  explicit Printer(const arrow::Schema& schema) : names_(schema.field_names()) {
    for (const auto& field : schema.fields()) cells_.emplace_back(*field, Spelling::kIso);
  }
  virtual ~Printer() = default;

  virtual void AddRow(const arrow::ArrayVector& columns, std::int64_t row, std::string& out) = 0;
  virtual void Finish(std::string& /*out*/) {}

 protected:
  Line names_;
  std::vector<CellText> cells_;
};

class JsonlPrinter final : public Printer {
 public:
  using Printer::Printer;

  void AddRow(const arrow::ArrayVector& columns, std::int64_t row, std::string& out) override {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      out += i == 0 ? '{' : ',';
      AppendJsonString(names_[i], out);
      out += ':';
      cells_[i].AppendJson(*columns[i], row, out);
    }
    out += "}\n";
  }
};

// Null is an empty field, and empty text is "".
class CsvPrinter final : public Printer {
 public:
  CsvPrinter(const arrow::Schema& schema, std::string& out) : Printer(schema) {
    for (std::size_t i = 0; i < names_.size(); ++i) AddField(i, names_[i], out);
  }

  void AddRow(const arrow::ArrayVector& columns, std::int64_t row, std::string& out) override {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      AddField(i, columns[i]->IsNull(row) ? std::nullopt : std::optional(cells_[i].Text(*columns[i], row)),
               out);
    }
  }

 private:
  void AddField(std::size_t column, const std::optional<std::string>& text, std::string& out) const {
    if (text && (text->empty() || text->find_first_of(",\"\r\n") != std::string::npos)) {
      out += '"';
      for (const char c : *text) out.append(c == '"' ? 2 : 1, c);
      out += '"';
    } else if (text) {
      out += *text;
    }
    out += column + 1 < names_.size() ? ',' : '\n';
  }
};

// Columns are as wide as the first rows need, so that a long result still streams.
class TablePrinter final : public Printer {
 public:
  TablePrinter(const arrow::Schema& schema, Room room) : Printer(schema), room_(room) {}

  void AddRow(const arrow::ArrayVector& columns, std::int64_t row, std::string& out) override {
    ++rows_;
    if (room_.rows > 0 && rows_ > room_.rows) return Release(out);
    Line& line = held_.emplace_back();
    for (std::size_t i = 0; i < columns.size(); ++i) {
      line.push_back(columns[i]->IsNull(row)
                         ? "NULL"
                         : Printable(cells_[i].Text(*columns[i], row), columns.size() == 1));
    }
    if (rows_ >= kRowsToMeasure) Release(out);
  }

  void Finish(std::string& out) override {
    Release(out);
    std::vector<std::string> notes = {Counted(rows_, "row")};
    if (room_.rows > 0 && rows_ > room_.rows) notes.push_back(Format("the first {} shown", room_.rows));
    if (widths_.size() < names_.size())
      notes.push_back(Format("{} of {} columns shown", widths_.size(), names_.size()));
    if (notes.size() > 1 || has_cut_a_value_) notes.emplace_back("`fit off` shows all");
    out += Format("({})\n", Join(notes, "; "));
  }

 private:
  static constexpr std::int64_t kRowsToMeasure = 1000;

  // A value must not move the cursor or send commands to the terminal.
  static std::string Printable(const std::string& text, bool keep_lines) {
    std::string result;
    for (const char c : text) {
      if ((static_cast<unsigned char>(c) >= 0x20 && c != 0x7F) || (c == '\n' && keep_lines)) {
        result += c;
      } else if (c == '\n') {
        result += "\\n";
      } else if (c == '\t') {
        result += "\\t";
      } else if (c == '\r') {
        result += "\\r";
      } else {
        result += Format("\\x{:02X}", static_cast<int>(c));
      }
    }
    return result;
  }

  static std::size_t Width(const std::string& text) {
    std::wstring wide(text.size(), L'\0');
    const std::size_t length = std::mbstowcs(wide.data(), text.c_str(), wide.size());
    const int width = length <= wide.size() ? wcswidth(wide.data(), length) : -1;
    return width >= 0 ? width : CountCodePoints(text.substr(0, text.find('\n')));
  }

  // Narrows the widest columns of text, and then leaves out the last columns. A number is never cut.
  void FitWidths() {
    constexpr std::size_t kGap = 2;
    constexpr std::size_t kNarrowest = 20;
    const auto total = [&] {
      return std::ranges::fold_left(widths_, kGap * (widths_.size() - 1), std::plus());
    };
    const auto limit_to = [&](const std::vector<std::size_t>& wanted, std::size_t most) {
      for (std::size_t i = 0; i < widths_.size(); ++i)
        widths_[i] = cells_[i].is_number() ? wanted[i] : std::min(wanted[i], most);
    };
    const std::vector<std::size_t> wanted = widths_;
    limit_to(wanted, kNarrowest);
    while (widths_.size() > 1 && total() > room_.width) widths_.pop_back();
    for (std::size_t most = room_.width; most >= kNarrowest; --most) {
      limit_to(wanted, most);
      if (total() <= room_.width) return;
    }
  }

  void Cut(std::string& text, std::size_t width) {
    constexpr std::string_view kDots = "...";
    if (Width(text) <= width) return;
    has_cut_a_value_ = true;
    std::size_t size = std::min(text.size() - 1, 4 * width);
    while (size > 0 && ((text[size] & 0xC0) == 0x80 || Width(text.substr(0, size)) + kDots.size() > width))
      --size;
    text.replace(size, std::string::npos, kDots);
  }

  void Release(std::string& out) {
    // A single column may be a plan or a definition, which the terminal wraps.
    const bool fits = room_.width > 0 && names_.size() > 1;
    if (widths_.empty()) {
      for (std::size_t i = 0; i < names_.size(); ++i) {
        names_[i] = Printable(names_[i], false);
        widths_.push_back(Width(names_[i]));
        for (const Line& line : held_) widths_[i] = std::max(widths_[i], Width(line[i]));
      }
      if (fits) FitWidths();
      Line rule;
      for (const std::size_t width : widths_) rule.emplace_back(width, '-');
      held_.insert(held_.begin(), {names_, rule});
    }
    for (Line& line : std::exchange(held_, {})) {
      for (std::size_t i = 0; i < widths_.size(); ++i) {
        if (fits && !cells_[i].is_number()) Cut(line[i], widths_[i]);
        const std::string padding(widths_[i] - std::min(widths_[i], Width(line[i])), ' ');
        const bool last = i + 1 == widths_.size();
        if (cells_[i].is_number()) {
          out += padding + line[i];
        } else {
          out += last ? line[i] : line[i] + padding;
        }
        out += last ? "\n" : "  ";
      }
    }
  }

  const Room room_;
  bool has_cut_a_value_ = false;
  std::vector<Line> held_;
  std::vector<std::size_t> widths_;
  std::int64_t rows_ = 0;
};

std::unique_ptr<Printer> MakePrinter(OutputFormat format, const arrow::Schema& schema, Room room,
                                     std::string& out) {
  if (format == OutputFormat::kCsv) return std::make_unique<CsvPrinter>(schema, out);
  if (format == OutputFormat::kJsonl) return std::make_unique<JsonlPrinter>(schema);
  return std::make_unique<TablePrinter>(schema, room);
}

}  // namespace

void WriteOutput(std::string_view text) {
  while (!text.empty()) {
    const ssize_t count = write(STDOUT_FILENO, text.data(), text.size());
    if (count < 0 && errno == EPIPE) throw OutputClosed();
    if (count < 0 && errno != EINTR) FailWithErrno("write to", "standard output");
    text.remove_prefix(std::max<ssize_t>(count, 0));
  }
}

void PrintRows(const Result& result, OutputFormat format, const std::function<void()>& before_output,
               Room room) {
  std::string out;
  const auto flush = [&] {
    if (!out.empty()) before_output();
    WriteOutput(std::exchange(out, {}));
  };
  const std::unique_ptr<Printer> printer = MakePrinter(format, *result.rows->schema(), room, out);
  while (const std::shared_ptr<arrow::RecordBatch> batch = result.Next()) {
    const arrow::ArrayVector columns = batch->columns();
    for (std::int64_t row = 0; row < batch->num_rows(); ++row) printer->AddRow(columns, row, out);
    flush();
  }
  printer->Finish(out);
  flush();
}

}  // namespace lochan
