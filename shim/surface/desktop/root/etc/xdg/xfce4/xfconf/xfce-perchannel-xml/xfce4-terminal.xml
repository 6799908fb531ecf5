<?xml version="1.0" encoding="UTF-8"?>
<channel name="xfce4-terminal" version="1.0">
  <property name="misc-show-unsafe-paste-dialog" type="bool" value="false"/>
  <property name="misc-confirm-close" type="bool" value="false"/>
  <property name="font-use-system" type="bool" value="true"/>
</channel>
