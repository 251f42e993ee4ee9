#include "io/table_options.h"

#include "base/require.h"
#include "base/text.h"
#include "io/cells.h"

namespace tercet::io {

void TableOptions::add_suffixes(std::string_view words) {
  for (const Row& row : split_at(':', words)) {
    for (const std::string_view cell : row.cells) {
      const std::string word = lower_case(cell);
      if (!has_header && (word == "header" || word == "no-header")) {
        has_header = word == "header";
      } else if (!decimal_mark && (word == "decimal-comma" || word == "decimal-point")) {
        decimal_mark = word == "decimal-comma" ? ',' : '.';
      } else {
        require(word == "in-order",
                "its name may be followed by :header or :no-header, by :decimal-comma or "
                ":decimal-point, and by :in-order");
        require(columns.chosen.empty(), "give either :in-order or {}", columns.option);
        is_in_order = true;
      }
    }
  }
}

}  // namespace tercet::io
