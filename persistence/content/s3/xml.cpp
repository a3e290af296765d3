#include "persistence/content/s3/xml.hpp"

#include <algorithm>
#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <sstream>

namespace berth::s3 {
namespace {

xml_element element_from(const boost::property_tree::ptree::value_type& node) {
  xml_element element{.name = node.first, .text = node.second.data()};
  for (const auto& child : node.second)
    if (child.first != "<xmlattr>") element.children.push_back(element_from(child));
  return element;
}

}  // namespace

const xml_element& xml_element::operator[](std::string_view child) const {
  static const xml_element none;
  const auto found = std::ranges::find(children, child, &xml_element::name);
  return found == children.end() ? none : *found;
}

xml_element parse_xml(const std::string& text) {
  namespace tree = boost::property_tree;
  if (text.empty()) return {};
  std::istringstream input(text);
  tree::ptree document;
  try {
    tree::read_xml(input, document, tree::xml_parser::no_comments);
  } catch (const tree::xml_parser_error&) {
    return {};
  }
  return document.empty() ? xml_element{} : element_from(document.front());
}

std::string escape_xml(const std::string& text) {
  return boost::property_tree::xml_parser::encode_char_entities(text);
}

}  // namespace berth::s3
