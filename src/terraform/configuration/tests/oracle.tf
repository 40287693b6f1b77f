variable "text" {
  type    = string
  default = 5
}
variable "names" {
  type    = set(string)
  default = ["b", "a", "b", 10, 9]
}
variable "numbers" {
  type    = set(number)
  default = [10, "9", 100]
}
variable "none" {
  type    = list(string)
  default = []
}
variable "nothing" {
  type    = list(string)
  default = null
}
variable "loose" {
  type    = map(any)
  default = { a = { n = 1 }, b = { n = 2, m = "x" } }
}
variable "labels" {
  type    = map(string)
  default = {}
}
variable "pair" {
  type    = tuple([string, bool])
  default = [1, "true"]
}
variable "rules" {
  type    = set(object({ port = number, name = optional(string), on = optional(bool, true) }))
  default = [{ port = 443, name = "z" }, { port = 80 }, { port = 22, name = "a b" }, { port = 9, name = "a" }]
}
variable "nested" {
  type = map(object({
    size  = optional(number, 2)
    inner = optional(object({ tier = optional(string, "hot"), zones = optional(list(string), [1]) }), {})
    extra = optional(object({ on = optional(bool, true) }))
  }))
  default = { a = { size = null, other = 1 }, b = { inner = { tier = "cool" }, extra = {} } }
}
variable "no_labels" {
  type    = map(string)
  default = null
}
variable "no_object" {
  type    = object({ a = string })
  default = null
}
variable "open" {
  default = {}
}
variable "maps" {
  type    = map(map(string))
  default = { a = {} }
}

module "inner" {
  source = "./modules/../modules/inner/"
  typed  = {}
}

locals {
  long     = [for at in range(100) : "k${at % 50}"]
  template = "$${upper(name)} %%{if true}b%%{endif}"

  stripped_by_line = <<EOT
a

  %{~for name in var.names~}

  \n ${name~}  
%{~endfor~}
  b
EOT
  plain = <<EOT
  one ${var.text}
    two \n $${three}
EOT
  flush = <<-EOT
    one ${var.text}
      two

    ${var.text} three
    EOT
  blank_lines = <<-EOT
      one
  
          
      two
    EOT
  lone = <<EOT
${1}
EOT
  spliced = <<-EOT
    a ${"x"}  b ${"y"}
      c
  EOT
  looped = <<EOT
%{for name in var.names}- ${name}
%{endfor}
EOT
  stripped = <<-EOT
    %{for name in var.names~}
      ${name}
    %{endfor~}
  EOT
  repeated = { a = 1, "b" = 2, a = 3, "b" = 4, a = 5 }
  broken_over_lines = { for name in var.text == "5" ?
    ["a", "a", "b"] :
    [] : name == "a"
    ? "x" : "y" => name != ""
    && true... if name
  != "c" }
}
