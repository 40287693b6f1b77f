provider "azurerm" {
  features {}
}

variable "firewall" {
  type = string
}

locals {
  tags = {
    team = "blog"
  }
}

resource "azurerm_resource_group" "this" {
  name     = "rg-blog"
  location = "northeurope"
  tags     = local.tags
}

resource "azurerm_route_table" "this" {
  name                = "rt-blog"
  resource_group_name = azurerm_resource_group.this.name
  location            = azurerm_resource_group.this.location
  tags                = local.tags
}

resource "azurerm_route" "default" {
  name                   = "default"
  resource_group_name    = azurerm_resource_group.this.name
  route_table_name       = azurerm_route_table.this.name
  address_prefix         = "0.0.0.0/0"
  next_hop_type          = "VirtualAppliance"
  next_hop_in_ip_address = var.firewall
}
