<?xml version="1.0" encoding="UTF-8"?>
<channel name="xfwm4" version="1.0">
  <property name="general" type="empty">
    <property name="use_compositing" type="bool" value="false"/>
    <property name="workspace_count" type="int" value="1"/>
    <property name="title_font" type="string" value="Noto Sans Bold 9"/>
    <property name="mousewheel_rollup" type="bool" value="false"/>
    <property name="scroll_workspaces" type="bool" value="false"/>
    <property name="wrap_windows" type="bool" value="false"/>
    <property name="easy_click" type="string" value="Super"/>
    <property name="placement_ratio" type="int" value="20"/>
  </property>
</channel>
