#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace berth::s3 {

/// An element of a reply, without its attributes.
struct xml_element {
  std::string name;
  std::string text;
  std::vector<xml_element> children;

  /// The first child of that name, or an empty element.
  const xml_element& operator[](std::string_view child) const;
};

/// The root, or an empty element if the text is no XML.
xml_element parse_xml(const std::string& text);

std::string escape_xml(const std::string& text);

}  // namespace berth::s3
