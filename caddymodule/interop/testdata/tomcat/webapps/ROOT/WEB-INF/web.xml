<web-app xmlns="https://jakarta.ee/xml/ns/jakartaee" version="6.0">
  <servlet><servlet-name>admin</servlet-name><servlet-class>Zone</servlet-class></servlet>
  <servlet><servlet-name>public</servlet-name><servlet-class>Zone</servlet-class></servlet>
  <servlet><servlet-name>other</servlet-name><servlet-class>Zone</servlet-class></servlet>
  <servlet-mapping><servlet-name>admin</servlet-name><url-pattern>/admin/*</url-pattern></servlet-mapping>
  <servlet-mapping><servlet-name>public</servlet-name><url-pattern>/public/*</url-pattern></servlet-mapping>
  <servlet-mapping><servlet-name>other</servlet-name><url-pattern>/</url-pattern></servlet-mapping>
</web-app>
